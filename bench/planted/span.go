package main

import (
	"context"
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"

	"github.com/spindle/spindle/counters/explain"
	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
)

const (
	unit      = 4 * ms
	tolerance = 0.10
)

// known holds programs with their work and span, in units.
var known = []struct {
	name       string
	work, span float64
	root       func(*sched.Task)
}{
	{"apply-tree", 63, 6, func(t *sched.Task) { unitTree(t, 6) }},
	{"fork-tree", 16 * 4, 4, func(t *sched.Task) { forkTree(t, 16, 4*unit) }},
	{"futures", 8*6 + 2, 6 + 2, func(t *sched.Task) {
		ends := make([]*sched.Future[int], 8)
		for i := range ends {
			ends[i] = sched.Async(t, func(*sched.Task) (int, error) { compute(unit); return 0, nil })
			for range 5 {
				ends[i] = sched.Then(t, ends[i], func(*sched.Task, int) (int, error) { compute(unit); return 0, nil })
			}
		}
		_, err := sched.WhenAll(ends...).Get(t.Context())
		check(err)
		compute(2 * unit)
	}},
	{"events", 8 * 8, 8 + 8 - 1, func(t *sched.Task) { // a wavefront
		var done [8][8]lock.Event
		for cell := range 64 {
			t.Apply(func(t *sched.Task) {
				row, column := cell/8, cell%8
				if row > 0 {
					check(done[row-1][column].Wait(t.Context()))
				}
				if column > 0 {
					check(done[row][column-1].Wait(t.Context()))
				}
				compute(unit)
				done[row][column].Set()
			})
		}
	}},
	{"loop", 16 * 4, 4, func(t *sched.Task) { loop(t, 64*unit, 4*unit) }},
	{"amdahl", 10 + 48, 10 + 1, func(t *sched.Task) { compute(10 * unit); spawn(t, 48, func() { compute(unit) }) }},
}

func unitTree(t *sched.Task, depth int) {
	compute(unit)
	for i := 0; i < 2 && depth > 1; i++ {
		t.Apply(func(t *sched.Task) { unitTree(t, depth-1) })
	}
}

// checkSpans compares the median parallelism with the known one.
func checkSpans(ctx context.Context, wanted *regexp.Regexp) (failed error) {
	compute(us) // calibrates
	rows := [][]string{{"program", "known", "1 worker", "2 workers"}}
	for _, k := range known {
		if !wanted.MatchString(k.name) || ctx.Err() != nil {
			continue
		}
		want := k.work / k.span
		row := []string{k.name, fmt.Sprintf("%.2f", want)}
		for workers := 1; workers <= 2; workers++ {
			measured := make([]float64, max(1, *repeats))
			for i := range measured {
				bound := explain.Runs(measure(context.WithoutCancel(ctx), k.root, sched.Workers(workers), sched.MeasureSpan(true))).Bound
				if bound == nil || bound.Span == 0 {
					return errors.New("the runtime did not measure the span")
				}
				measured[i] = bound.Parallelism
			}
			slices.Sort(measured)
			got := measured[len(measured)/2]
			row = append(row, fmt.Sprintf("%.2f (%+.1f%%), %.2f to %.2f", got, 100*(got/want-1), measured[0], measured[len(measured)-1]))
			if math.Abs(got/want-1) > tolerance {
				failed = fmt.Errorf("a parallelism is off by more than %.0f%%", 100*tolerance)
			}
		}
		rows = append(rows, row)
	}
	fmt.Print(layout(rows, *markdown))
	fmt.Printf("\nEach is the median of %d runs, its error, and their range.\n", max(1, *repeats))
	return errors.Join(failed, ctx.Err())
}
