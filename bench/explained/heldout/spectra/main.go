// Spectra transforms signals in tasks, each with a buffer of its worker's, and sums the peaks of their
// futures. It scales.
package main

import (
	"flag"
	"fmt"
	"math"
	"slices"

	"github.com/spindle/spindle/sched"
)

func peak(signal *[160]float64, seed int) (strongest float64) {
	for i := range signal {
		signal[i] = float64((seed + i*i) % 17)
	}
	for k := 1; k < len(signal); k++ {
		var re, im float64
		for i, v := range signal {
			sin, cos := math.Sincos(2 * math.Pi * float64(k*i) / float64(len(signal)))
			re, im = re+v*cos, im-v*sin
		}
		strongest = max(strongest, math.Hypot(re, im))
	}
	return strongest
}

func main() {
	n := flag.Int("n", 250, "number of signals")
	var buffers sched.Local[[160]float64]
	sched.Main(func(t *sched.Task) error {
		futures := make([]*sched.Future[float64], *n)
		for i := range futures {
			futures[i] = sched.Async(t, func(*sched.Task) (p float64, _ error) {
				buffers.With(func(signal *[160]float64) { p = peak(signal, i) })
				return p, nil
			})
		}
		peaks, err := sched.WhenAll(futures...).Get(t.Context())
		if err != nil {
			return err
		}
		fmt.Println(slices.Max(peaks))
		return nil
	})
}
