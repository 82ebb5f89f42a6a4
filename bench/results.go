package main

import (
	"fmt"
	"math"
	"time"

	"github.com/spindle/spindle/bench/internal/work"
)

// A result holds every measurement of one case.
type result struct {
	Workload string `json:"workload"`
	benchCase
	Want    work.Answer `json:"want"`
	Tasks   int64       `json:"tasks"`   // or forks, or items: what a time is divided by
	Workers []int       `json:"workers"` // the counts that it ran on
	Rows    []*row      `json:"rows"`

	family []*result // the cases of its workload, itself included
}

type status string

const (
	healthy     status = "ok"
	missing     status = "missing"
	cannotRun   status = "cannot run"
	leftOut     status = "left out"
	failed      status = "failed"
	wrongAnswer status = "WRONG ANSWER"
)

// A row holds the samples of one contender on one number of workers.
type row struct {
	Contender string   `json:"contender"`
	Workers   int      `json:"workers"`
	Status    status   `json:"status"`
	Reason    string   `json:"reason,omitempty"`   // for any status but healthy
	Settings  string   `json:"settings,omitempty"` // the flags that the heats have picked
	Samples   []sample `json:"samples"`

	who         *contender
	command     []string
	of          *result
	leastRounds int           // it gets these whatever its budget
	spent       time.Duration // start-up and warm-up included
}

// relate makes the cases of one workload known to each other.
func relate(family []*result) {
	for _, r := range family {
		r.family = family
	}
}

// base returns nil if that case was not run.
func (r *result) base() *result {
	for _, other := range r.family {
		if other.Name == r.Base {
			return other
		}
	}
	return nil
}

// find returns nil if there is no such row, or no result.
func (r *result) find(name string, workers int) *row {
	if r == nil {
		return nil
	}
	for _, row := range r.Rows {
		if row.Contender == name && row.shownFor(workers) {
			return row
		}
	}
	return nil
}

func (r *row) shownFor(workers int) bool { return r.Workers == workers || r.who.oneWorker }

// The figures of a row are NaN if it is nil or has nothing to show, so that
// "not measured" passes through arithmetic by itself.

func (r *row) values(of func(sample) float64) []float64 {
	if r == nil || r.Status != healthy {
		return nil
	}
	values := make([]float64, len(r.Samples))
	for i, s := range r.Samples {
		values[i] = of(s)
	}
	return values
}

func (r *row) times() []float64 {
	return r.values(func(s sample) float64 {
		if s.Trip > 0 {
			return float64(s.Trip) * r.of.taskCount()
		}
		if r.who.copies {
			return float64(s.Run.Wall) / float64(r.Workers)
		}
		return float64(s.Run.Wall)
	})
}

func (r *row) nanoseconds() float64 { return median(r.times()) }

func (r *row) peakMegabytes() float64 {
	return highest(r.values(func(s sample) float64 {
		if s.PeakBytes == 0 {
			return math.NaN()
		}
		return float64(s.PeakBytes) / 1e6
	}))
}

// per divides a figure by a quantity of the row's job.
func (r *row) per(figure float64, quantity func(*result) float64) float64 {
	if r == nil {
		return math.NaN()
	}
	return figure / quantity(r.of)
}

func (r *result) taskCount() float64 { return float64(r.Tasks) }

// units is what the work of a job is in proportion to.
func (r *result) units() float64 {
	if r.Job.Kind == work.Matmul {
		return r.taskCount() * float64(r.Job.Size)
	}
	return r.taskCount()
}

func (r *row) nanosecondsPerUnit() float64  { return r.per(r.nanoseconds(), (*result).units) }
func (r *row) nanosecondsPerTask() float64  { return r.per(r.nanoseconds(), (*result).taskCount) }
func (r *row) millisecondsPerTask() float64 { return r.nanosecondsPerTask() / 1e6 }
func (r *row) peakPerTask() float64         { return r.per(r.peakMegabytes(), (*result).taskCount) }

func (r *row) stealsPerTask() float64 {
	return median(r.values(func(s sample) float64 { return float64(s.Steals) / r.of.taskCount() }))
}

func (r *row) wakeUpsPerTask() float64 {
	return median(r.values(func(s sample) float64 { return float64(s.WakeUps) / r.of.taskCount() }))
}

func (r *row) allocsPerTask() float64 {
	return median(r.values(func(s sample) float64 {
		if s.Allocs == nil {
			return math.NaN()
		}
		return float64(*s.Allocs) / r.of.taskCount()
	}))
}

func (r *row) runPercents() []float64 {
	return r.values(func(s sample) float64 { return s.Run.percentOfCore() })
}

func (r *row) tricklePercent() float64 { return median(r.runPercents()) }

func (r *row) silencePercent() float64 {
	return median(r.values(func(s sample) float64 { return s.Silence.percentOfCore() }))
}

func (r *row) seconds() float64 { return r.nanoseconds() / 1e9 }

func (r *row) waitingMegabytes() float64 {
	return median(r.values(func(s sample) float64 { return float64(s.WaitingBytes) / 1e6 }))
}

func (r *row) keptMegabytes() float64 {
	return median(r.values(func(s sample) float64 { return float64(s.KeptBytes) / 1e6 }))
}

// metShare is taken over all rounds, since a median would hide a rare failure.
func (r *row) metShare() float64 {
	return mean(r.values(func(s sample) float64 { return float64(s.Met) / r.of.taskCount() }))
}

// fastestPeer returns nil if no peer was measured.
func (r *result) fastestPeer(workers int) *row {
	var best *row
	for _, row := range r.Rows {
		if row.who.role == peer && row.Status == healthy && row.Workers == workers &&
			(best == nil || row.nanoseconds() < best.nanoseconds()) {
			best = row
		}
	}
	return best
}

// overOneWorker returns a contender's time as a multiple of its own time on one worker.
func (r *result) overOneWorker(name string, workers int) float64 {
	return r.find(name, workers).nanoseconds() / r.find(name, 1).nanoseconds()
}

// firstFault returns what should fail the command: a wrong answer from anyone,
// or a failure of ours. A peer's crash is only a result.
func firstFault(results []*result) error {
	for _, r := range results {
		for _, row := range r.Rows {
			if row.Status == wrongAnswer || row.Status == failed && row.who.role != peer {
				return fmt.Errorf("%s, %s, %s: %s: %s", r.Name, row.Contender, workerCount(row.Workers), row.Status, row.Reason)
			}
		}
	}
	return nil
}
