package counters

import (
	"slices"

	"github.com/spindle/spindle/internal/measure/reading"
)

var (
	classTime  = family{scope: onWorkers, needsWorkers: true, lacks: noClassTimes, byTaskName: true, onClasses: true}
	classCount = family{scope: everywhere, needsWorkers: true, lacks: noClassTimes, byTaskName: true, onClasses: true}
	classState = family{scope: wholePool, needsWorkers: true, lacks: noClasses, byTaskName: true, onClasses: true}
)

var classKinds = []*kind{
	{classTime.summed(), "/classes/time/cumulative", unitNanos, sumClasses(func(c reading.Class) int64 { return c.Task }),
		exactButSplit, "Time inside the class's tasks. The classes add up to /threads/time/cumulative."},
	{classTime, "/classes/wait-time/pending", unitNanos, classQueueWait,
		sampledQueue, "Mean time from queueing one of the class's tasks to starting it; 0 if none was sampled."},
	{classCount.summed(), "/classes/count/cumulative", unitCount, classTasks,
		exact, "The class's finished tasks. The classes add up to /threads/count/cumulative."},
	{classState, "/classes/count/instantaneous/pending", unitCount, sumClassStates(func(s reading.ClassState) int64 { return s.Queued }),
		exact, "The class's tasks that could run now, and wait for a worker or for room under its cap."},
	{classState, "/classes/count/instantaneous/workers", unitCount, sumClassStates(func(s reading.ClassState) int64 { return s.Workers }),
		exact, "The workers that serve the class now. Its cap bounds this."},
	{classState, "/classes/count/limit", unitCount, sumClassStates(func(s reading.ClassState) int64 { return s.Limit }),
		exact, "The most workers that the class's cap and its allowed workers leave it."},
	{classState.summed(), "/classes/time/held-back", unitNanos, heldBack,
		"sampled every 2 to 10 ms; it reads low if those looks are late", "Wall time in which the class was at its limit and had tasks queued, while a worker was idle."},
}

func noClasses(c counter) error {
	if !slices.ContainsFunc(c.process.Pools, func(p reading.Pool) bool { return p.Classes != nil }) {
		return absence("the program has declared no classes")
	}
	return nil
}

func noClassTimes(c counter) error {
	if err := noClasses(c); err != nil {
		return err
	}
	return untimed(c)
}

func classNames(p *reading.Process) (names []string) {
	for i := range p.Pools {
		for _, class := range p.Pools[i].Classes {
			names = append(names, class.Name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// inClass returns what a worker did for the counter's class. In a pool without classes,
// all is of the default one.
func (c counter) inClass(w *reading.Worker) reading.Class {
	if c.task == nil || w.Classes == nil && *c.task == reading.DefaultClass {
		return reading.Class{Task: w.Task, Tasks: w.Tasks, QueueWait: w.QueueWait, Dequeued: w.Dequeued}
	}
	return w.Classes[*c.task]
}

func sumClasses(figure func(reading.Class) int64) formula {
	return func(c counter) int64 {
		return sum(c.place.members, func(m member) int64 { return figure(c.inClass(m.Worker)) })
	}
}

func classTasks(c counter) int64 {
	return sum(c.place.members, func(m member) int64 { return c.inClass(m.Worker).Tasks }) +
		sumLarge(c.poolsOffWorkers(), func(p *reading.Pool) int64 { return c.inClass(&p.External).Tasks })
}

func classQueueWait(c counter) int64 {
	var all reading.Class
	for _, m := range c.place.members {
		all = all.Plus(c.inClass(m.Worker), +1)
	}
	return int64(all.QueueWait / float64(max(all.Dequeued, 1)))
}

func heldBack(c counter) int64 {
	return sumLarge(c.place.pools, func(p *reading.Pool) (total int64) {
		for name, nanos := range p.HeldBack {
			if c.task == nil || *c.task == name {
				total += nanos
			}
		}
		return total
	})
}

func sumClassStates(figure func(reading.ClassState) int64) formula {
	return func(c counter) int64 {
		return sumLarge(c.place.pools, func(p *reading.Pool) (total int64) {
			for _, state := range p.Classes {
				if c.task == nil || *c.task == state.Name {
					total += figure(state)
				}
			}
			return total
		})
	}
}
