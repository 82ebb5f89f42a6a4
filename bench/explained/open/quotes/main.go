// Quotes prices options in a group, behind a semaphore of 128 permits. It scales.
package main

import (
	"flag"
	"fmt"
	"math"
	"slices"

	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

func price(strike float64) float64 {
	var values [800]float64
	for i := range values {
		values[i] = max(0, 100*math.Pow(1.01, float64(2*i-len(values)))-strike)
	}
	for last := len(values) - 1; last > 0; last-- {
		for i := range last {
			values[i] = 0.502*values[i] + 0.498*values[i+1]
		}
	}
	return values[0]
}

func main() {
	n := flag.Int("n", 380, "number of options")
	sched.Main(func(t *sched.Task) error {
		permits, prices := lock.NewSemaphore(128), make([]float64, *n)
		g, ctx := par.WithContext(t.Context())
		for i := range prices {
			g.Go(func() error {
				if err := permits.Acquire(ctx, 1); err != nil {
					return err
				}
				defer permits.Release(1)
				prices[i] = price(float64(80 + i%40))
				return nil
			})
		}
		err := g.Wait()
		fmt.Println(slices.Max(prices))
		return err
	})
}
