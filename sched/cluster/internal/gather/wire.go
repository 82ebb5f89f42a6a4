package gather

import (
	"bytes"
	"cmp"
	"encoding/gob"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"github.com/spindle/spindle/internal/measure/hist"
	"github.com/spindle/spindle/internal/measure/reading"
	"github.com/spindle/spindle/internal/text"
)

// maxReading is in bytes. A worker takes a few hundred, and each of its histograms up to a few thousand.
const maxReading = 64 << 20

// A reason is an error that has crossed the wire.
type reason string

func (r reason) Error() string { return text.Printable(string(r)) }

var register = sync.OnceFunc(func() { gob.RegisterName("spindle.reason", reason("")) })

// encode appends one locality's reading. Gob carries every exported field, so a
// new figure needs nothing here.
func encode(message []byte, p *reading.Process) ([]byte, error) {
	register()
	own := p.With(nil)
	own.Pools, own.Users = slices.Clone(p.Pools), slices.Clone(p.Users)
	for i := range own.Pools {
		pool := &own.Pools[i]
		pool.Workers = slices.Clone(pool.Workers)
		for _, w := range workersOf(pool) {
			if w.NoSchedstat != nil {
				w.NoSchedstat = reason(w.NoSchedstat.Error())
			}
		}
	}
	for i := range own.Users {
		info := *own.Users[i].UserInfo
		info.Kinds, own.Users[i].UserInfo = nil, &info
	}
	out := bytes.NewBuffer(message)
	err := gob.NewEncoder(out).Encode(own)
	return out.Bytes(), err
}

func workersOf(pool *reading.Pool) []*reading.Worker {
	workers := []*reading.Worker{&pool.External}
	for i := range pool.Workers {
		workers = append(workers, &pool.Workers[i])
	}
	return workers
}

// decode returns a reading that keeps every promise on which package counters
// relies, and whose texts are safe to print.
func decode(data []byte, locality int) (p *reading.Process, err error) {
	if len(data) > maxReading {
		return nil, fmt.Errorf("it has %d bytes, and may have %d", len(data), maxReading)
	}
	defer func() { // gob does not promise to survive all input
		if cause := recover(); cause != nil {
			p, err = nil, fmt.Errorf("%v", cause)
		}
	}()
	register()
	if err := gob.NewDecoder(bytes.NewReader(data)).Decode(&p); err != nil {
		return nil, err
	}
	if p.Locality != locality || p.From > p.To || p.Absent != "" || p.Others != nil {
		return nil, errors.New("it is no reading of that locality")
	}
	return p, cmp.Or(checkPools(p.Pools), checkLocks(p.Locks), checkLocks(p.Waits), checkUsers(p.Users))
}

func checkPools(pools []reading.Pool) error {
	for i := range pools {
		pool := &pools[i]
		if pool.ID < 0 || i > 0 && pool.ID <= pools[i-1].ID || !fitsInName(pool.Name, `/{}"`) {
			return errors.New("its pools are out of order or misnamed")
		}
		for _, w := range workersOf(pool) {
			w.Unpinned = text.Printable(w.Unpinned)
			sound := hasPrecision(w.Durations, hist.Fine)
			for _, named := range w.Named {
				sound = sound && hasPrecision(named.Durations, hist.Fine)
			}
			if !sound {
				return errPrecision
			}
		}
	}
	return nil
}

func checkLocks(locks []reading.Lock) error {
	for i := range locks {
		switch l := &locks[i]; {
		case l.Number < 0 || i > 0 && l.Name <= locks[i-1].Name:
			return errors.New("its locks are out of order")
		case !hasPrecision(l.WaitTimes, hist.Coarse):
			return errPrecision
		}
	}
	return nil
}

func checkUsers(users []reading.User) error {
	for i := range users {
		switch u := &users[i]; {
		case u.UserInfo == nil || u.Name == "" || u.Kinds != nil || i > 0 && u.Serial <= users[i-1].Serial,
			u.Kind < reading.UserCount || u.Kind > reading.UserTimer, !fitsInName(u.Unit, `[],"`),
			u.Real != nil && (math.IsNaN(*u.Real) || math.IsInf(*u.Real, 0)):
			return errors.New("one of the program's own counters is malformed")
		case !hasPrecision(u.Durations, hist.Fine):
			return errPrecision
		default:
			u.Help, u.Absent = text.Printable(u.Help), text.Printable(u.Absent)
		}
	}
	return nil
}

var errPrecision = errors.New("a histogram has the wrong precision")

// hasPrecision reports whether the counts can be merged with others of their kind.
func hasPrecision(c hist.Counts, want hist.Precision) bool {
	return c.Total() == 0 || c.Precision() == want
}

// fitsInName reports whether text can be printed without escapes.
func fitsInName(content, barred string) bool {
	return text.Printable(content) == content && !strings.ContainsAny(content, barred)
}
