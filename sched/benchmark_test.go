package sched_test

import (
	"fmt"
	"testing"

	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
)

// These are for profiling. The figures to quote come from the bench module.

func closureTree(t *sched.Task, depth int) {
	for range min(depth, 1) * 2 {
		t.Apply(func(t *sched.Task) { closureTree(t, depth-1) })
	}
}

func BenchmarkTasks(b *testing.B) {
	const tasks = 1 << 20
	for _, shape := range []struct {
		name string
		root func(*sched.Task)
	}{
		{"tree", func(t *sched.Task) { tree(t, 19) }},
		{"closures", func(t *sched.Task) { closureTree(t, 19) }},
		{"flat", func(t *sched.Task) {
			for range tasks {
				t.Apply(nothing)
			}
		}},
		{"suspend", func(t *sched.Task) {
			for range tasks {
				var event lock.Event
				event.SetName("benchmark")
				sched.Apply(t, func(_ *sched.Task, e *lock.Event) { e.Set() }, &event)
				_ = event.Wait(t.Context())
			}
		}},
	} {
		for _, workers := range []int{1, 2} {
			b.Run(fmt.Sprint(shape.name, "/", workers), func(b *testing.B) {
				rt := open(b, workers)
				for b.Loop() {
					run(b, rt, shape.root)
				}
				b.ReportMetric(float64(b.Elapsed())/float64(b.N)/tasks, "ns/task")
			})
		}
	}
}
