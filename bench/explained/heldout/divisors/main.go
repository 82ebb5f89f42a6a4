// Divisors sums divisors in two futures, of which the second has the dear numbers. The repair uses a
// parallel loop.
package main

import (
	"flag"
	"fmt"

	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

func sumDivisors(lo, hi int) (sum int) {
	for x := uint32(lo); x < uint32(hi); x++ {
		for d := uint32(1); d <= x/2; d++ { // cause: straggler
			if x%d == 0 { // cause: straggler
				sum += int(d)
			}
		}
	}
	return sum
}

func inHalves(t *sched.Task, n int) ([]int, error) {
	middle := n / 3 // cause: straggler
	low := sched.Async(t, func(*sched.Task) (int, error) { return sumDivisors(0, middle), nil })
	high := sched.Async(t, func(*sched.Task) (int, error) { return sumDivisors(middle, n), nil }) // cause: straggler
	return sched.WhenAll(low, high).Get(t.Context())
}

func main() {
	n := flag.Int("n", 13000, "number of integers")
	repaired := flag.Bool("repaired", false, "run the repaired form")
	sched.Main(func(t *sched.Task) error {
		if *repaired {
			sum, err := par.MapReduce(t.Context(), *n, 0, func(x int) int { return sumDivisors(x, x+1) }, func(a, b int) int { return a + b })
			fmt.Println(sum)
			return err
		}
		sums, err := inHalves(t, *n)
		if err != nil {
			return err
		}
		fmt.Println(sums[0] + sums[1])
		return nil
	})
}
