// Tones makes clips in one task, finds their pitch in a second and tallies them in a third. The repair
// runs a task of the second kind for each CPU.
package main

import (
	"context"
	"flag"
	"fmt"
	"runtime"

	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
)

type clip [512]float32

func main() {
	n := flag.Int("n", 1100, "number of clips")
	repaired := flag.Bool("repaired", false, "run the repaired form")
	sched.Main(func(t *sched.Task) error {
		clips, pitches := lock.NewChan[*clip](16), lock.NewChan[int](16)
		analysers := 1
		if *repaired {
			analysers = runtime.GOMAXPROCS(0)
		}
		t.Named("record").Apply(func(t *sched.Task) {
			defer clips.Close()
			for i := range *n {
				if clips.Send(t.Context(), record(20+i%50)) != nil {
					return
				}
			}
		})
		for range analysers {
			t.Named("analyse").Apply(func(t *sched.Task) { analyse(t.Context(), clips, pitches) })
		}
		sum := 0
		for range *n {
			p, err := pitches.Receive(t.Context())
			if err != nil {
				return err
			}
			sum += p
		}
		fmt.Println(sum)
		return nil
	})
}

func record(period int) *clip {
	var c clip
	for i := range c {
		c[i] = float32(i%period - period/2)
	}
	return &c
}

func analyse(ctx context.Context, clips *lock.Chan[*clip], pitches *lock.Chan[int]) {
	for c := range clips.All(ctx) {
		if pitches.Send(ctx, pitch(c)) != nil { // cause: stage
			return
		}
	}
}

func pitch(c *clip) (best int) {
	var strongest float32
	for lag := 10; lag < len(c); lag++ {
		var sum float32
		for i, v := range c[lag:] { // cause: stage
			sum += v * c[i] // cause: stage
		}
		if sum > strongest {
			best, strongest = lag, sum
		}
	}
	return best
}
