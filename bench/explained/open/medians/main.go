// Medians sorts each window of samples in one buffer, under a named lock. The repair gives each worker
// a buffer.
package main

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

type buffer [2000]uint32

type shared struct {
	mu      *lock.Mutex
	samples buffer
}

func (s *shared) median(window int) uint32 {
	s.mu.Lock()                     // cause: lock
	defer s.mu.Unlock()             // cause: lock
	return s.samples.median(window) // cause: lock
}

func (b *buffer) median(window int) uint32 {
	r := rand.NewPCG(uint64(window), 6)
	for i := range b {
		b[i] = uint32(r.Uint64())
	}
	slices.Sort(b[:]) // cause: lock
	return b[len(b)/2]
}

func main() {
	n := flag.Int("n", 1300, "number of windows")
	repaired := flag.Bool("repaired", false, "run the repaired form")
	s := shared{mu: lock.NewMutex("samples")}
	var own sched.Local[buffer]
	sched.Main(func(t *sched.Task) error {
		medians := make([]uint32, *n)
		err := par.For(t.Context(), *n, func(i int) {
			if *repaired {
				own.With(func(b *buffer) { medians[i] = b.median(i) })
			} else {
				medians[i] = s.median(i)
			}
		})
		fmt.Println(slices.Max(medians))
		return err
	})
}
