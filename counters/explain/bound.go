package explain

import (
	"math"

	"github.com/spindle/spindle/internal/text"
)

const unnamedTasks = "(unnamed tasks)"

// bound returns nil if nothing is known to limit the program. f is the run that
// measured the span, or nil.
func bound(splits []*split, f *figures) *Bound {
	b := &Bound{Work: splits[0].work}
	if f != nil {
		b.Work, b.Span, b.CriticalPath = f.get("/span/time/work"), f.get("/span/time/span"), f.criticalPath()
		b.Parallelism = ratio(b.Work, b.Span)
	}
	// Unnamed locks show only once they are contended, so the widest run knows the most.
	widest := splits[len(splits)-1]
	for _, l := range widest.locks() {
		switch hold := b.Work * widest.serialShare(l); {
		case hold > b.LockHold:
			b.Lock, b.LockHold, b.NextHold = l.Name, hold, b.LockHold
		case hold > b.NextHold:
			b.NextHold = hold
		}
	}
	if b.Span == 0 && b.LockHold*manyWorkers <= b.Work {
		return nil
	}
	return b
}

// credible drops a span that only mirrors the number of workers. A task for each worker
// that takes items from a queue has that, however independent the items are.
func (r *Report) credible(span *figures) *figures {
	if span == nil || span.workers == 1 {
		return span
	}
	if perWorker := span.parallelism() / float64(span.workers); perWorker >= healthyShare && perWorker <= saturatedHold {
		r.note("The span is left out: a parallelism of %.1f on %s may only mean that each worker has one long task.",
			span.parallelism(), text.Count(span.workers, "worker"))
		return nil
	}
	return span
}

// serialShare returns the share of the work that one instance of a lock forces
// into a row. The hottest instance is held at least as long as the mean one.
func (s *split) serialShare(l Lock) float64 {
	hold := l.Hold / float64(l.Instances)
	if s.at("/locks/count/permits", l.Name) > float64(l.Instances) || hold > saturatedHold*s.wall || l.Acquired > 0 && l.Contended == 0 {
		return 0 // several hold it at once, or nothing shows that they could not
	}
	if hottest := ratio(s.at("/locks/time/wait-hottest-instance", l.Name), l.Wait); l.Instances > 1 && hottest > 0.5 {
		// An instance's waits grow as the square of its hold.
		hold = max(hold, min(s.wall, l.Hold/(1+math.Sqrt(float64(l.Instances-1)*max(0, 1-hottest)/hottest))))
	}
	// A lock that is held often and hardly contended is shared, as by readers.
	if s.workers > 1 && l.Acquired > 0 && ratio(float64(l.Contended), float64(l.Acquired)) < hold/s.wall/10 {
		return 0
	}
	return min(1, ratio(hold, s.task))
}

func (f *figures) parallelism() float64 {
	return ratio(f.get("/span/time/work"), f.get("/span/time/span"))
}

func (f *figures) criticalPath() []Step {
	steps, rest := f.ranked("/span/time/span"), f.get("/span/time/span")
	for _, step := range steps {
		rest -= step.Time
	}
	if rest >= nanosecond || len(steps) == 0 {
		steps = append(steps, Step{unnamedTasks, rest})
	}
	sortSteps(steps)
	return steps
}
