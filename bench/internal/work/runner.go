package work

import "time"

// A Run does a job. It passes the part that counts to the meter's Time, once,
// so that making the input and checking the output are off the clock.
type Run func(Job, *Meter) (Answer, error)

// A Meter measures one run.
type Meter struct {
	Time func(part func() error) error
	Readings
}

// Untimed returns a meter that reads no clock.
func Untimed() *Meter { return &Meter{Time: func(part func() error) error { return part() }} }

// Readings holds the figures that some kinds of job take for themselves.
type Readings struct {
	Trip         time.Duration `json:"trip_ns,omitempty"`       // see [Tripping]
	Met          int           `json:"met,omitempty"`           // see [Meeting]
	WaitingBytes int64         `json:"waiting_bytes,omitempty"` // see [Suspending]
	KeptBytes    int64         `json:"kept_bytes,omitempty"`    // likewise
	Steals       int64         `json:"steals,omitempty"`        // from the runtime's counters, if the job asks for its Traffic
	WakeUps      int64         `json:"wake_ups,omitempty"`      // likewise
	ShareError   float64       `json:"share_error,omitempty"`   // of two classes' work against their weights, in the worst second
	Printed      int           `json:"printed,omitempty"`       // prints of the counters during the timed part
}

// A Runner runs jobs of one kind, one at a time, on a runtime that is already up.
type Runner struct {
	Run   Run
	Close func() error // may be nil
}

// A Starter brings up a contender's runtime.
type Starter func(workers int) (Runner, error)

// Starters holds the kinds of job that a contender implements.
type Starters map[Kind]Starter

// Start is the [Starter] of a run that has no runtime to bring up.
func (r Run) Start(int) (Runner, error) { return Runner{Run: r}, nil }

// Timing returns a run that is timed from end to end.
func Timing(run func(Job) (Answer, error)) Run {
	return func(job Job, m *Meter) (answer Answer, err error) {
		err = m.Time(func() (err error) {
			answer, err = run(job)
			return err
		})
		return answer, err
	}
}

// Computing returns a run whose result is its own check, so that its tasks count nothing.
func Computing(compute func(Job) (uint64, error)) Run {
	return Timing(func(job Job) (Answer, error) {
		result, err := compute(job)
		return Answer{Checksum: result}, err
	})
}
