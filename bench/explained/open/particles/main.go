// Particles moves wide records, of which each step touches one field. The repair keeps that field in a
// slice of its own.
package main

import (
	"flag"
	"fmt"

	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

const steps = 20

type particle struct {
	position uint64
	_        [15]uint64 // what the other phases of a simulation use
}

func move(particles []particle) {
	for i := range particles { // cause: bandwidth
		particles[i].position += 3 // cause: bandwidth
	}
}

func movePositions(positions []uint64) {
	for i := range positions {
		positions[i] += 3
	}
}

func main() {
	n := flag.Int("n", 800000, "number of particles")
	repaired := flag.Bool("repaired", false, "run the repaired form")
	sched.Main(func(t *sched.Task) error {
		var step func(lo, hi int)
		var last *uint64
		if *repaired {
			positions := make([]uint64, *n)
			step, last = func(lo, hi int) { movePositions(positions[lo:hi]) }, &positions[*n-1]
		} else {
			particles := make([]particle, *n)
			step, last = func(lo, hi int) { move(particles[lo:hi]) }, &particles[*n-1].position
		}
		for range steps {
			if err := par.Range(t.Context(), *n, step); err != nil {
				return err
			}
		}
		fmt.Println(*last)
		return nil
	})
}
