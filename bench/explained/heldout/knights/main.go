// Knights counts a knight's paths from many squares, in nested loops of uneven cost. It scales.
package main

import (
	"context"
	"flag"
	"fmt"
	"sync/atomic"

	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

var moves = [8][2]int{{1, 2}, {2, 1}, {-1, 2}, {-2, 1}, {1, -2}, {2, -1}, {-1, -2}, {-2, -1}}

func paths(x, y, length int, seen uint64) (count int) {
	if x < 0 || x > 7 || y < 0 || y > 7 || seen>>(8*x+y)&1 == 1 {
		return 0
	}
	if length == 0 {
		return 1
	}
	for _, m := range moves {
		count += paths(x+m[0], y+m[1], length-1, seen|1<<(8*x+y))
	}
	return count
}

func main() {
	n := flag.Int("n", 150, "number of starts")
	var total atomic.Int64
	sched.Main(func(t *sched.Task) error {
		return par.TryFor(t.Context(), *n, func(ctx context.Context, start int) error {
			x, y := start%8, start/8%8
			return par.ForEach(ctx, moves[:], func(m [2]int) {
				total.Add(int64(paths(x+m[0], y+m[1], 6, 1<<(8*x+y))))
			})
		})
	})
	fmt.Println(total.Load())
}
