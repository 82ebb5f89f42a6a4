// Walks takes random walks in tasks, and files each under a named lock that is held briefly. It
// scales.
package main

import (
	"flag"
	"fmt"
	"math/rand/v2"

	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
)

func walk(seed int) (farthest int) {
	r := rand.NewPCG(uint64(seed), 7)
	position := 0
	for range 50_000 {
		position += int(r.Uint64()>>63)*2 - 1
		farthest = max(farthest, position)
	}
	return farthest
}

func main() {
	n := flag.Int("n", 690, "number of walks")
	mu := lock.NewMutex("histogram")
	var histogram [8]int
	sched.Main(func(t *sched.Task) error {
		for seed := range *n {
			t.Apply(func(*sched.Task) {
				bin := min(walk(seed)/100, len(histogram)-1)
				mu.Lock()
				defer mu.Unlock()
				histogram[bin]++
			})
		}
		return nil
	})
	fmt.Println(histogram)
}
