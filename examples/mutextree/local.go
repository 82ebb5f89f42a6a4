package main

import (
	"context"

	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

// surveyLocally needs no lock: each worker has a tally, and the loop knows when it has ended.
func surveyLocally(ctx context.Context, batches int) (*tally, error) {
	var tallies sched.Local[tally]
	err := par.For(ctx, batches, func(i int) {
		var chains [perTask]chain
		follow(chains[:], i*perTask+1)
		tallies.With(func(t *tally) { t.add(chains[:]) })
	})
	sum := tallies.Combine(merge)
	return &sum, err
}
