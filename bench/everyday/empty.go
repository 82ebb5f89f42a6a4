package main

import (
	"context"

	"github.com/spindle/spindle/sched/par"
)

// compareEmptyStages runs a source, a parallel stage and a serial one. The channels are
// buffered and need neither keep the order nor watch a context, all of which favours them.
func compareEmptyStages(ctx context.Context, workers int) {
	const items, buffer int64 = 1_000_000, 128
	const want = items * (items - 1) / 2
	compare("empty stages", workers, *rounds, 0.5, func() {
		var sum int64
		numbers := par.Source("make", func(yield func(int64, error) bool) {
			for i := int64(0); i < items && yield(i, nil); i++ {
				continue
			}
		})
		passed := par.Pipe(numbers, "pass", par.Parallel, func(_ context.Context, i int64) (int64, error) { return i, nil })
		must(par.Sink(passed, "add", par.SerialInOrder, func(_ context.Context, i int64) error { sum += i; return nil }).Run(ctx, 0))
		expect("sum", sum, want)
	}, contender{"channels", func() {
		numbers, passed := make(chan int64, buffer), make(chan int64, buffer)
		go func() {
			defer close(numbers)
			for i := range items {
				numbers <- i
			}
		}()
		go func() {
			defer close(passed)
			inParallel(workers, func(int) {
				for i := range numbers {
					passed <- i
				}
			})
		}()
		var sum int64
		for i := range passed {
			sum += i
		}
		expect("sum", sum, want)
	}})
}
