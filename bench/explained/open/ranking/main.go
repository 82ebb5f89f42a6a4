// Ranking scores documents in a parallel loop, and sorts the scores in one call. The repair uses
// par.Sort.
package main

import (
	"flag"
	"fmt"
	"math"
	"slices"

	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

func main() {
	n := flag.Int("n", 920000, "number of documents")
	repaired := flag.Bool("repaired", false, "run the repaired form")
	sched.Main(func(t *sched.Task) error {
		scores := make([]float64, *n)
		if err := par.For(t.Context(), *n, func(i int) { scores[i] = score(i) }); err != nil {
			return err
		}
		if *repaired {
			if err := par.Sort(t.Context(), scores); err != nil {
				return err
			}
		} else {
			rank(scores)
		}
		fmt.Println(scores[len(scores)/2])
		return nil
	})
}

func score(document int) float64 {
	return math.Log(2 + math.Sin(float64(document)))
}

func rank(scores []float64) {
	slices.Sort(scores) // cause: serial
}
