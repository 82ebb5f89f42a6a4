// Integral integrates by halving intervals, with a fork at each. It scales.
package main

import (
	"flag"
	"fmt"
	"math"

	"github.com/spindle/spindle/sched"
)

type interval struct{ lo, hi int }

func area(t *sched.Task, in interval) float64 {
	if in.hi-in.lo > 1 {
		middle := (in.lo + in.hi) / 2
		left, right := sched.Fork(t, area, interval{in.lo, middle}, interval{middle, in.hi})
		return left + right
	}
	sum := 0.0
	for step := range 500 {
		x := float64(in.lo) + float64(step)/500
		sum += math.Sin(x) / (1 + x) / 500
	}
	return sum
}

func main() {
	n := flag.Int("n", 15000, "number of intervals")
	sched.Main(func(t *sched.Task) error {
		fmt.Println(area(t, interval{0, *n}))
		return nil
	})
}
