package main

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/spindle/spindle/bench/internal/work"
	"github.com/spindle/spindle/sched"
)

const (
	classedName = "spindle-classed"

	heavyWeight = 3
	shortTask   = 100 * time.Microsecond
	shortInLong = 100 // a long task is the work of this many short ones
)

var twoClasses = sched.Classes(sched.Class{Name: "heavy", Weight: heavyWeight}, sched.Class{Name: "light"})

func classesCases(s *sizes) []benchCase {
	var cases []benchCase
	for _, long := range []string{"heavy", "light"} {
		job := work.Job{Kind: work.Shares, Size: s.classWork, FreeSteps: work.StepsFor(shortTask), LongClass: long}
		job.Tasks = backlogOf(job, "heavy") + backlogOf(job, "light")
		about := fmt.Sprintf("backlogs in two classes of weights %d and 1; the %s one's tasks take %v, and the other's %v", heavyWeight, long, shortInLong*shortTask, shortTask)
		c := newCase("classes/long-"+long, about, work.Job{Kind: work.Shares}, job)
		c.only, c.pace = []string{spindleName}, halfRounds
		cases = append(cases, c)
	}
	for _, c := range slices.Concat(treeCases(s), fibCases(s)) {
		c.Name, c.only = "classes/price/"+c.Name, []string{spindleName, classedName}
		cases = append(cases, c)
	}
	return cases
}

// backlogOf returns a number of tasks with which both classes should end together.
func backlogOf(job work.Job, class string) int {
	tasks := job.Size
	if class == "heavy" {
		tasks *= heavyWeight
	}
	if class != job.LongClass {
		tasks *= shortInLong
	}
	return tasks
}

// A stint is one task. Its share of the CPU is told by the work that it did, and not by any
// clock of the runtime's.
type stint struct {
	from, to time.Duration
	steps    int
	result   uint64 // kept, so that the work is done
}

func shares(rt *sched.Runtime) work.Run {
	return func(job work.Job, m *work.Meter) (answer work.Answer, err error) {
		heavy, light := make([]stint, backlogOf(job, "heavy")), make([]stint, backlogOf(job, "light"))
		start := time.Now()
		queue := func(t *sched.Task, class string, stints []stint) {
			steps := job.FreeSteps
			if class == job.LongClass {
				steps *= shortInLong
			}
			for i := range stints {
				sched.Apply(t.In(class), func(_ *sched.Task, s *stint) {
					s.from = time.Since(start)
					s.result = work.Spin(1, steps)
					s.to, s.steps = time.Since(start), steps
				}, &stints[i])
			}
		}
		err = m.Time(func() error {
			return runRoot(rt, func(t *sched.Task) { queue(t, "heavy", heavy); queue(t, "light", light) })
		})
		for _, s := range slices.Concat(heavy, light) {
			if s.steps > 0 {
				answer.Tasks++
			}
		}
		m.ShareError = worstShareError(heavy, light)
		return answer, err
	}
}

// worstShareError slides a second over the time in which both had a backlog, or all of that
// time if it is shorter. It returns how far the ratio of their work gets from their weights'.
func worstShareError(heavy, light []stint) (worst float64) {
	if len(heavy) == 0 {
		return 0
	}
	byStart := func(a, b stint) int { return int(max(min(a.from-b.from, 1), -1)) }
	first := max(slices.MinFunc(heavy, byStart).from, slices.MinFunc(light, byStart).from)
	last := min(slices.MaxFunc(heavy, byStart).from, slices.MaxFunc(light, byStart).from)
	window := min(time.Second, last-first)
	for from := first; window > 0 && from+window <= last; from += time.Millisecond {
		ratio := workIn(heavy, from, from+window) / max(workIn(light, from, from+window), 1)
		worst = max(worst, math.Abs(ratio/heavyWeight-1))
	}
	return worst
}

func workIn(stints []stint, from, to time.Duration) (steps float64) {
	for _, s := range stints {
		if inside := min(s.to, to) - max(s.from, from); inside > 0 {
			steps += float64(s.steps) * float64(inside) / float64(s.to-s.from)
		}
	}
	return steps
}

// shareErrorPercent is that of the worst second of the worst round.
func (r *row) shareErrorPercent() float64 {
	errors := r.values(func(s sample) float64 { return s.ShareError })
	if len(errors) == 0 {
		return math.NaN()
	}
	return 100 * slices.Max(errors)
}
