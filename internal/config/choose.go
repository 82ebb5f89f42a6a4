package config

import (
	"cmp"
	"errors"
	"fmt"
	"time"

	"github.com/spindle/spindle/internal/config/parts"
	"github.com/spindle/spindle/internal/machine"
	"github.com/spindle/spindle/internal/measure/clock"
)

// The value of a candidate is clock.Choice.TSC.
var clockPart = &parts.Part[bool]{
	Name: "clock", Usage: "read the time with",
	Candidates: []parts.Candidate[bool]{
		{
			Name: "tsc", Priority: 50, Value: true,
			Probe: func(parts.Values) error { return cmp.Or(clock.CheckTSC(), otherClockChosen(true)) },
			Tunables: []parts.Tunable{
				parts.Duration("calibration", clock.DefaultCalibration, 100*time.Microsecond, time.Second,
					"measure the rate of the cycle counter for `TIME` at start; longer is more exact"),
				readCost("cycle counter"),
			},
		},
		{
			Name: "monotonic", Priority: 10,
			Probe:    func(parts.Values) error { return otherClockChosen(false) },
			Tunables: []parts.Tunable{readCost("monotonic clock")},
		},
	},
}

func readCost(source string) parts.Tunable {
	return parts.Duration("cost", 0, 0, 10*time.Microsecond, "take a reading of the "+source+" to last `TIME`; 0s measures that")
}

func otherClockChosen(tsc bool) error {
	if first, ok := clock.Chosen(); ok && first.TSC != tsc {
		return errors.New("this process already keeps time with the other, which its first runtime chose")
	}
	return nil
}

// ChooseClock settles the clock of the process. Later runtimes get the same one, or an
// error if their settings rule it out or tune it otherwise.
func ChooseClock(s Settings) error {
	c, err := choose(s, clockPart)
	if err != nil {
		return err
	}
	inForce := clock.Choose(clock.Choice{TSC: c.Value, Calibration: c.Tuning.Duration("calibration"), ReadCost: c.Tuning.Duration("cost")})
	if inForce.TSC != c.Value { // another runtime has chosen since the probe, which now knows
		return ChooseClock(s)
	}
	for tunable, value := range map[string]time.Duration{"calibration": inForce.Calibration, "cost": inForce.ReadCost} {
		if name := clockPart.Setting(c.Name, tunable); s.Values[name] != "" && c.Tuning.Duration(tunable) != value {
			return s.Blame(name, fmt.Errorf("%s cannot change: this process's first runtime has set up the clock", name))
		}
	}
	return nil
}

// The value of a candidate says whether it pins.
var binderPart = &parts.Part[bool]{
	Name: "binder", Usage: "pin workers with",
	Candidates: []parts.Candidate[bool]{
		{
			Name: "affinity", Priority: 50, Value: true,
			Probe:    func(parts.Values) error { return machine.CheckPinning() },
			Tunables: []parts.Tunable{parts.Switch("cooperate", true, "tell other Spindle programs which CPUs are taken, and avoid theirs")},
		},
		{Name: "none"},
	},
}

// ErrNoBinder is why no worker is pinned under --binder=none.
var ErrNoBinder = errors.New("the binder is none")

// A Binder is the outcome of choosing what pins the workers.
type Binder struct {
	Cannot    error // why no worker can be pinned
	Forced    bool  // running unpinned instead is an error
	Cooperate bool  // with other processes
}

// ChooseBinder finds out whether workers can be pinned, and may be.
func ChooseBinder(s Settings) (Binder, error) {
	// Some sandboxes kill a process for the probe, so --bind=none must be a way around it.
	if s.Bind == "none" && len(s.Pools) == 0 && s.Values[binderPart.Name] == "" {
		return Binder{}, nil
	}
	c, err := choose(s, binderPart)
	if !c.Value {
		return Binder{Cannot: cmp.Or(c.Refusal, ErrNoBinder)}, err
	}
	return Binder{Forced: c.Forced, Cooperate: c.Tuning.On("cooperate")}, err
}

// BlameBinder returns the error for a forced binder that has passed its probe and then failed.
func (s Settings) BlameBinder(cause error) error {
	return s.Blame(binderPart.Name, fmt.Errorf("the binder affinity cannot work: %w", cause))
}

// choose picks a part as s asks. An error names the flag, variable or line that asked.
func choose[T any](s Settings, p *parts.Part[T]) (parts.Choice[T], error) {
	choice, err := p.Choose(s.Values)
	return choice, s.Blame(p.Name, err)
}
