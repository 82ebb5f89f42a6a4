package clock

import (
	"fmt"
	"maps"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spindle/spindle/internal/config/parts"
)

const (
	tscName, monotonicName = "tsc", "monotonic"
	calibration, cost      = "calibration", "cost"
)

// Part is the source of the time. A candidate's value moves Now to it.
var Part = parts.Part[func(parts.Tuning)]{
	Name: "clock", Usage: "read the time with",
	Candidates: []parts.Candidate[func(parts.Tuning)]{
		{
			Name: tscName, Priority: 50,
			Probe: func(parts.Values) error {
				if err := cyclesUnfit(); err != nil {
					return err
				}
				return taken(tscName)
			},
			Value: func(t parts.Tuning) { cycleScale.Store(measureScale(t.Duration(calibration))) },
			Tunables: []parts.Tunable{
				parts.Duration(calibration, 500*time.Microsecond, 100*time.Microsecond, time.Second,
					"measure the rate of the cycle counter for `TIME` at start; longer is more exact"),
				costTunable("cycle counter"),
			},
		},
		{
			Name: monotonicName, Priority: 10,
			Probe:    func(parts.Values) error { return taken(monotonicName) },
			Value:    func(parts.Tuning) {}, // Now starts out with it
			Tunables: []parts.Tunable{costTunable("monotonic clock")},
		},
	},
}

func costTunable(source string) parts.Tunable {
	return parts.Duration(cost, 0, 0, 10*time.Microsecond, "take a reading of the "+source+" to last `TIME`; 0s measures that")
}

// The clock is chosen once, because readings of two sources drift apart, and
// runtimes and locks subtract each other's.
var (
	choosing sync.Mutex
	chosen   atomic.Pointer[parts.Choice[func(parts.Tuning)]] // set once, under choosing
)

func taken(name string) error {
	if c := chosen.Load(); c != nil && c.Name != name {
		return fmt.Errorf("this process already keeps time with %s, which its first runtime chose", c.Name)
	}
	return nil
}

// Choose settles the clock of the process. Later calls get the same one, or an
// error if their settings rule it out or tune it otherwise.
func Choose(values parts.Values) error {
	choosing.Lock()
	defer choosing.Unlock()
	choice, err := Part.Choose(values)
	if err != nil {
		return err
	}
	if first := chosen.Load(); first != nil {
		maps.DeleteFunc(choice.Tuning, func(name string, value int64) bool {
			return value == first.Tuning[name] || values[Part.Setting(choice.Name, name)] == ""
		})
		for name := range choice.Tuning {
			return fmt.Errorf("%s cannot change: this process's first runtime has set up the clock", Part.Setting(choice.Name, name))
		}
		return nil
	}
	choice.Value(choice.Tuning)
	if readCost.Store(choice.Tuning[cost]); choice.Tuning[cost] == 0 {
		readCost.Store(measureReadCost())
	}
	chosen.Store(&choice)
	return nil
}

// Calibrate settles the clock by priority, unless it is settled. The first call
// takes about half a millisecond.
func Calibrate() {
	if chosen.Load() == nil {
		_ = Choose(nil) // with nothing asked for, some candidate always works
	}
}
