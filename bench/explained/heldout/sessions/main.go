// Sessions has loop bodies poll a channel for the one token that lets them work. The repair has a
// token for each CPU.
package main

import (
	"flag"
	"fmt"
	"math"
	"runtime"
	"slices"

	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

func borrow(tokens chan *[1024]float64) *[1024]float64 {
	for {
		select { // cause: spinning
		case scratch := <-tokens: // cause: spinning
			return scratch
		default: //nolint:staticcheck // the fault that this program shows
		}
	}
}

func energy(scratch *[1024]float64, session int) (sum float64) {
	for harmonic := range 20 {
		for i := range scratch {
			scratch[i] = math.Sin(float64(session + i*harmonic))
			sum += scratch[i] * scratch[i]
		}
	}
	return sum
}

func main() {
	n := flag.Int("n", 450, "number of sessions")
	repaired := flag.Bool("repaired", false, "run the repaired form")
	sched.Main(func(t *sched.Task) error {
		count := 1
		if *repaired {
			count = runtime.GOMAXPROCS(0)
		}
		tokens := make(chan *[1024]float64, count)
		for range count {
			tokens <- new([1024]float64)
		}
		energies := make([]float64, *n)
		err := par.For(t.Context(), *n, func(i int) {
			scratch := borrow(tokens) // cause: spinning
			energies[i] = energy(scratch, i)
			tokens <- scratch
		})
		fmt.Println(slices.Max(energies))
		return err
	})
}
