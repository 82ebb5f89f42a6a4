// Package blame turns a Go execution trace into an [explain.Profile]. Time on a
// CPU is divided by the trace's CPU samples, and idle CPUs are charged to what
// would have used them, which HPCToolkit calls blame shifting.
//
// Reading order: read.go, stack.go (what a stack means), sweep.go (the events),
// idle.go and locks.go (whose fault the idle time is), running.go (the rest).
package blame

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/google/pprof/profile"
	"golang.org/x/exp/trace"

	"github.com/spindle/spindle/counters/explain"
)

// HeaderSize is how much of a file [IsTrace] needs.
const HeaderSize = 16

// oldestGo is the first whose traces can be read as a stream.
const oldestGo = 22

// ErrCutOff comes with the figures of the part before the cut, if there is one.
var ErrCutOff = errors.New("the trace is cut off or damaged")

// Options is what is known of a run beside its trace. All of it may be zero.
type Options struct {
	Launched    time.Time        // when the process started, if the trace covers its life
	CPU         float64          // seconds that the process used meanwhile
	Allocations *profile.Profile // made meanwhile
	Since       time.Time        // what came before is left out
}

func goVersion(head []byte) (minor int, ok bool) {
	match := regexp.MustCompile(`^go 1\.(\d+) trace\x00`).FindSubmatch(head)
	if match == nil {
		return 0, false
	}
	minor, err := strconv.Atoi(string(match[1]))
	return minor, err == nil
}

// IsTrace reports whether a file that begins so is an execution trace.
func IsTrace(head []byte) bool {
	_, ok := goVersion(head)
	return ok
}

// Read reads a trace as a stream. It keeps about one second of events at a time,
// a record for each live goroutine, and one for each distinct stack.
func Read(ctx context.Context, r io.Reader, o Options) (*explain.Process, error) {
	buffered := bufio.NewReaderSize(r, 1<<16)
	head, err := buffered.Peek(HeaderSize)
	minor, ok := goVersion(head)
	switch {
	case err != nil && !errors.Is(err, io.EOF):
		return nil, err
	case !ok:
		return nil, errors.New("it is no Go execution trace")
	case minor < oldestGo:
		return nil, fmt.Errorf("the trace has the format of Go 1.%d, which is not supported; record it with Go 1.%d or later", minor, oldestGo)
	case err != nil:
		return nil, fmt.Errorf("%w inside its header", ErrCutOff)
	}
	events, err := trace.NewReader(buffered)
	if err != nil {
		return nil, fmt.Errorf("the trace has the format of Go 1.%d, which this spindle does not support; install a newer one", minor)
	}
	s := newSweep(o)
	err = s.consume(ctx, events)
	if ctx.Err() != nil {
		return nil, context.Cause(ctx)
	}
	if s.wall == 0 {
		return nil, fmt.Errorf("%w, and no part of it is whole (%s); was it stopped before the program ended?", ErrCutOff, firstLine(cmp.Or(err, io.ErrUnexpectedEOF)))
	}
	if err != nil {
		err = fmt.Errorf("%w after %.3g s (%s)", ErrCutOff, s.wall, firstLine(err))
	}
	return s.process(), err
}

func firstLine(err error) string {
	line, _, _ := strings.Cut(err.Error(), "\n")
	return line
}

func (s *sweep) consume(ctx context.Context, events *trace.Reader) (err error) {
	defer func() {
		if failure := recover(); failure != nil { // package trace panics at some damage
			err = fmt.Errorf("%v", failure)
		}
	}()
	for {
		event, err := events.ReadEvent()
		if err == io.EOF { //nolint:errorlint // one that is wrapped means a cut
			return nil
		}
		if err != nil {
			return err
		}
		if event.Kind() == trace.EventSync && ctx.Err() != nil {
			return ctx.Err()
		}
		s.apply(&event)
	}
}
