package clock

import (
	"math"
	"sync/atomic"
	"time"

	"github.com/spindle/spindle/internal/goruntime"
)

// lifetime is for how many cycles a scale holds: a third of a second at 3 GHz. Across a
// suspend the TSC restarts or runs on, and either way leaves that range. So one
// comparison notices both, and also keeps the product in convert within 64 bits. A restart
// that happens to land inside the range again is corrected only when the scale expires.
const lifetime = 1 << 30

// A scale turns cycle counts into the clock's nanoseconds. It never changes.
type scale struct {
	origin     instant
	nanos      int64  // the clock at the origin
	perCycle32 uint64 // nanoseconds per cycle, times 2^32
}

// An instant is a reading of both the TSC and the monotonic clock.
type instant struct {
	cycles    uint64
	monotonic int64
}

// timers is the hardware, or a test's model of it.
type timers interface {
	cycles() uint64
	monotonic() int64
}

type hardware struct{}

func (hardware) cycles() uint64   { return goruntime.Cycles() }
func (hardware) monotonic() int64 { return goruntime.Nanotime() - epoch }

func (s *scale) convert(cycles uint64) (nanos int64, ok bool) {
	elapsed := cycles - s.origin.cycles
	return s.nanos + int64(elapsed*s.perCycle32>>32), elapsed < lifetime
}

// renew reads the clock where its scale has expired.
func renew(current *atomic.Pointer[scale], from timers) int64 {
	for {
		s := current.Load()
		if now, ok := s.convert(from.cycles()); ok {
			return now
		}
		current.CompareAndSwap(s, s.movedTo(readBoth(from, 3)))
	}
}

// movedTo returns the scale that goes on from s. It takes the time between them from
// the TSC, so that there is no step, unless the monotonic clock contradicts that.
func (s *scale) movedTo(now instant) *scale {
	elapsed := now.monotonic - s.origin.monotonic
	counted := float64(now.cycles-s.origin.cycles) * float64(s.perCycle32) / (1 << 32)
	longest := int64(lifetime * s.perCycle32 >> 32) // that s has ever added
	// NTP slews the monotonic clock by at most a tenth.
	if math.Abs(counted-float64(elapsed)) <= float64(min(elapsed, longest))/8 {
		return &scale{now, s.nanos + int64(counted), s.perCycle32}
	}
	// The margin covers the error of the rate, by which earlier readings may be ahead.
	return &scale{now, s.nanos + elapsed + min(elapsed, longest)/1024, s.perCycle32}
}

// measureScale compares the clocks at both ends of a baseline. Each end is known to
// some 20 ns, so half a millisecond gives the rate to about 0.01%.
func measureScale(from timers, baseline time.Duration) (s *scale) {
	after := func(start instant) instant {
		for from.monotonic()-start.monotonic < int64(baseline/2) {
			continue
		}
		return readBoth(from, 16)
	}
	rate := func(a, b instant) float64 { return float64(b.monotonic-a.monotonic) / float64(b.cycles-a.cycles) }
	for range 3 {
		first := readBoth(from, 16)
		middle := after(first)
		last := after(middle)
		s = &scale{first, first.monotonic, uint64(rate(first, last) * (1 << 32))}
		if math.Abs(rate(first, middle)/rate(middle, last)-1) < 0.01 { // or a suspend came between
			break
		}
	}
	return s
}

// readBoth keeps the try that was disturbed least.
func readBoth(from timers, tries int) (best instant) {
	tightest := uint64(math.MaxUint64)
	for range tries {
		before := from.cycles()
		now := from.monotonic()
		if gap := from.cycles() - before; gap < tightest {
			tightest, best = gap, instant{before + gap/2, now}
		}
	}
	return best
}
