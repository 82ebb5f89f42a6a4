package counters

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/measure/hist"
	"github.com/spindle/spindle/internal/measure/reading"
	"github.com/spindle/spindle/internal/measure/userstat"
	"github.com/spindle/spindle/internal/text"
)

// The limits on what describes a user's counter, in bytes.
const (
	maxUserName = 256
	maxUserUnit = 32
	maxUserHelp = 1024
)

// Must returns a new counter, or panics with the error. It is for the
// initializers of variables:
//
//	var served = counters.Must(counters.NewCount("served", "", "Requests served."))
func Must[C any](counter *C, err error) *C {
	if err != nil {
		panic(err)
	}
	return counter
}

// A Count is a number that only grows, such as of requests served. Any number of
// tasks and goroutines may use it at once, and they share no cache line.
type Count struct {
	registration
	sum goruntime.Sum
}

// NewCount adds the counter /user/NAME to every later snapshot.
//
// The name is any text of up to 256 bytes that does not begin with a slash. The
// unit is "" for a number of things, or a word such as "bytes" or "ns". The help
// says what is counted. It is an error for the name to be in use, or for the
// process to have 4,096 counters of its own.
func NewCount(name, unit, help string) (*Count, error) {
	c := new(Count)
	err := c.register(reading.UserCount, name, unit, help, &userstat.Entry{Read: func(u *reading.User) { u.Whole = c.Value() }})
	return unlessFailed(c, err)
}

// Inc adds 1.
func (c *Count) Inc() { c.sum.Add(1) }

// Add adds n. It panics if n is negative: use a [Gauge] for what can fall.
func (c *Count) Add(n int64) {
	if n < 0 {
		panic("counters: Count.Add of a negative number; use a Gauge for a figure that can fall")
	}
	c.sum.Add(n)
}

// Value returns the count since it was made.
func (c *Count) Value() int64 { return c.sum.Load() }

// A Gauge is a level that rises and falls, such as of requests in flight. Any
// number of tasks and goroutines may use it at once.
type Gauge struct {
	registration

	// The level is base + rises − falls. The two sums only grow, so a reader that
	// finds them unchanged has seen a level that really was.
	rises, falls goruntime.Sum
	base         atomic.Int64 // written by Set
}

// NewGauge adds the counter /user/NAME, as [NewCount] does. [Snapshot.Since]
// and resets leave a gauge as it is.
func NewGauge(name, unit, help string) (*Gauge, error) {
	g := new(Gauge)
	err := g.register(reading.UserGauge, name, unit, help, &userstat.Entry{Read: func(u *reading.User) { u.Whole = g.Value() }})
	return unlessFailed(g, err)
}

// Add adds n, which may be negative. Callers share no cache line.
func (g *Gauge) Add(n int64) {
	if n < 0 {
		g.falls.Add(-n)
	} else {
		g.rises.Add(n)
	}
}

// Set replaces the level. Unlike Add, it writes a word that all callers share.
func (g *Gauge) Set(level int64) { g.base.Store(level - g.rises.Load() + g.falls.Load()) }

// Value returns the level. If that changes too fast to be caught at one instant,
// the result may lack falls that came during the call. So a gauge whose falls all
// undo earlier rises never reads below 0.
func (g *Gauge) Value() (level int64) {
	const tries = 4
	for range tries {
		base, falls, rises := g.base.Load(), g.falls.Load(), g.rises.Load()
		level = base + rises - falls
		if falls == g.falls.Load() && rises == g.rises.Load() && base == g.base.Load() {
			break
		}
	}
	return level
}

// A Timer keeps durations in an HDR histogram. Any number of tasks and
// goroutines may use it at once, and they share no cache line.
type Timer struct {
	registration
	cells goruntime.Cells[timerCell]
}

type timerCell struct {
	sync.Mutex // contended only by a reader, or by a goroutine that has just moved
	durations  hist.Recorder
}

// NewTimer adds the counters /user/NAME/count, total, average, p50, p90, p99,
// p99.9 and max, as [NewCount] does. Every duration is recorded. The percentiles
// are within 0.8% up to an hour, and the rest is exact.
func NewTimer(name, help string) (*Timer, error) {
	t := new(Timer)
	return unlessFailed(t, t.register(reading.UserTimer, name, unitNanos, help, &userstat.Entry{Read: t.read}))
}

// Record records a duration. A negative one counts as 0.
func (t *Timer) Record(d time.Duration) {
	cell := t.cells.Local()
	cell.Lock()
	cell.durations.Precision = hist.Fine
	cell.durations.Record(max(int64(d), 0), 1)
	cell.Unlock()
}

// RecordSince records the time since start:
//
//	defer timer.RecordSince(time.Now())
func (t *Timer) RecordSince(start time.Time) { t.Record(time.Since(start)) }

func (t *Timer) read(u *reading.User) {
	var parts []hist.Counts
	for cell := range t.cells.All {
		cell.Lock()
		parts = append(parts, cell.durations.Counts())
		cell.Unlock()
	}
	u.Durations = hist.Merge(parts...)
	u.Whole = u.Durations.Sum()
}

// A Func is a counter whose figure a function returns for each snapshot.
//
// The function runs on a goroutine of its own, one call at a time. If it panics,
// or has not returned after 250 ms, the snapshot reports [ErrUnavailable] for it
// and is otherwise whole. It may take a snapshot itself, in which every Func is
// unavailable.
type Func struct{ registration }

// NewGaugeFunc adds the counter /user/NAME, as [NewGauge] does, for a level that
// the program already knows. NaN and the infinities are unavailable.
func NewGaugeFunc(name, unit, help string, level func() float64) (*Func, error) {
	return newFunc(reading.UserGauge, name, unit, help, &userstat.Function{Gauge: level})
}

// NewCountFunc adds the counter /user/NAME, as [NewCount] does, for a count that
// the program already keeps. Its figure is the highest that count has returned.
func NewCountFunc(name, unit, help string, count func() int64) (*Func, error) {
	return newFunc(reading.UserCount, name, unit, help, &userstat.Function{Count: count})
}

func newFunc(kind reading.UserKind, name, unit, help string, function *userstat.Function) (*Func, error) {
	if function.Count == nil && function.Gauge == nil {
		return nil, cannotCreate(name, errors.New("its function is nil"))
	}
	f := new(Func)
	return unlessFailed(f, f.register(kind, name, unit, help, &userstat.Entry{Function: function}))
}

// A registration is what puts a user's counter into snapshots.
type registration struct{ entry *userstat.Entry }

// Remove takes the counter out of later snapshots and frees its name. Using it
// afterwards, or removing it again, does no harm.
func (r *registration) Remove() { userstat.Remove(r.entry) }

func (r *registration) register(kind reading.UserKind, name, unit, help string, e *userstat.Entry) error {
	if err := checkDescription(name, unit, help); err != nil {
		return cannotCreate(name, err)
	}
	e.Info = reading.UserInfo{Kind: kind, Name: strings.Clone(name), Unit: unit, Help: oneLine(help)}
	e.Info.Kinds = newUserKinds(&e.Info)
	e.Claims = userClaims(&e.Info)
	if err := userstat.Add(e); err != nil {
		return cannotCreate(name, err)
	}
	r.entry = e
	return nil
}

func checkDescription(name, unit, help string) error {
	unfitForUnit := func(r rune) bool {
		return r == utf8.RuneError || !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("%./_", r)
	}
	switch {
	case name == "":
		return errors.New("its name is empty")
	case len(name) > maxUserName:
		return fmt.Errorf("its name has %d bytes, and may have %d", len(name), maxUserName)
	case name[0] == '/':
		return errors.New("its name begins with a slash; give only what follows " + userPrefix)
	case len(unit) > maxUserUnit || strings.ContainsFunc(unit, unfitForUnit):
		return fmt.Errorf("its unit is %s, and may have up to %d bytes of letters, digits and %%./_", text.Quote(unit), maxUserUnit)
	case len(help) > maxUserHelp:
		return fmt.Errorf("its help has %d bytes, and may have %d", len(help), maxUserHelp)
	}
	return nil
}

// oneLine makes text safe for a listing in a terminal.
func oneLine(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.IsPrint(r) {
			return r
		}
		return utf8.RuneError
	}, strings.Join(strings.Fields(text), " "))
}

func cannotCreate(name string, reason error) error {
	return fmt.Errorf("cannot create the counter %s: %w", text.Quote(name), reason)
}

func unlessFailed[C any](counter *C, err error) (*C, error) {
	if err != nil {
		return nil, err
	}
	return counter, nil
}
