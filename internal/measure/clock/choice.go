package clock

import (
	"bytes"
	"errors"
	"fmt"
	"math"
	"os"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spindle/spindle/internal/goruntime"
)

// DefaultCalibration gives the TSC's rate to about 0.01%.
const DefaultCalibration = 500 * time.Microsecond

// A Choice says how the time is read.
type Choice struct {
	TSC         bool          // or else the monotonic clock; it needs [CheckTSC] to pass
	Calibration time.Duration // for how long the TSC's rate is measured
	ReadCost    time.Duration // 0 measures it
}

// The clock is chosen once, because readings of two sources drift apart, and
// runtimes and locks subtract each other's.
var (
	choosing sync.Mutex
	chosen   atomic.Pointer[Choice] // set once, under choosing
)

// Chosen returns the choice in force, if there is one yet.
func Chosen() (c Choice, ok bool) {
	if c := chosen.Load(); c != nil {
		return *c, true
	}
	return Choice{}, false
}

// Choose settles the clock of the process, unless it is settled, and returns the choice in force.
func Choose(c Choice) Choice {
	choosing.Lock()
	defer choosing.Unlock()
	if first, ok := Chosen(); ok {
		return first
	}
	if c.TSC {
		current.Store(measureScale(hardware{}, c.Calibration))
	}
	if readCost.Store(int64(c.ReadCost)); c.ReadCost == 0 {
		readCost.Store(measureReadCost())
	}
	chosen.Store(&c)
	return c
}

// Calibrate settles on the best clock, unless one is settled. The first call
// takes about half a millisecond.
func Calibrate() {
	if chosen.Load() == nil {
		Choose(Choice{TSC: CheckTSC() == nil, Calibration: DefaultCalibration})
	}
}

// CheckTSC returns why the TSC cannot be the clock. It leaves the judgement to the kernel,
// which drops the TSC as its clock source when it is unsteady or differs between CPUs.
func CheckTSC() error {
	if !goruntime.HasCycles || runtime.GOOS != "linux" {
		return errors.New("the TSC is read only on linux/amd64, and not in a purego build")
	}
	source, err := clockSource()
	if err != nil {
		return fmt.Errorf("the kernel does not tell whether it trusts the TSC: %w", err)
	}
	if source = bytes.TrimSpace(source); string(source) != "tsc" {
		return fmt.Errorf("the kernel keeps time with %q, not with the TSC", source)
	}
	return nil
}

var clockSource = sync.OnceValues(func() ([]byte, error) {
	return os.ReadFile("/sys/devices/system/clocksource/clocksource0/current_clocksource")
})

func measureReadCost() int64 {
	const reads = 32
	best := int64(math.MaxInt64)
	for range 4 {
		start := Now()
		for range reads - 1 {
			Now()
		}
		best = min(best, (Now()-start)/reads)
	}
	return max(best, 0)
}
