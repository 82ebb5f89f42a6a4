//go:build amd64 && !race && !purego

package models

import (
	"flag"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/explore"
)

var deeper = flag.Int("deeper", 0, "allow each bounded model this many more preemptions")

// A model is a small program that uses real code and asserts its promises.
type model struct {
	name        string
	preemptions int
	program     func()
}

const all = explore.Unbounded

var models = slices.Concat(dequeModels, sleepModels, handoverModels, mutexModels)

func TestNoScheduleFails(t *testing.T) { requireNoFailure(t, models) }

func TestOnlyOneUsesTheWorker(t *testing.T) { requireNoFailure(t, handoffModels) }

func requireNoFailure(t *testing.T, models []model) {
	for _, m := range models {
		t.Run(m.name, func(t *testing.T) {
			if m.preemptions != all {
				m.preemptions += *deeper
			}
			result := explore.Run(m.preemptions, m.program)
			if result.Failure != nil {
				t.Fatalf("schedule %d: %v", result.Schedules, result.Failure)
			}
			if result.Exhaustive {
				t.Logf("%d schedules, exhaustive", result.Schedules)
			} else {
				t.Logf("%d schedules, exhaustive within bound %d", result.Schedules, m.preemptions)
			}
		})
	}
}

func TestSeededBugsAreCaught(t *testing.T) {
	models := slices.Concat(models, handoffModels)
	for i, b := range bugs {
		t.Run(b.name, func(t *testing.T) {
			explore.Seeded = i + 1
			defer func() { explore.Seeded = 0 }()
			at := slices.IndexFunc(models, func(m model) bool { return m.name == b.model })
			require.NotEqual(t, -1, at, "no model is called %q", b.model)
			// The fewer preemptions, the easier a schedule is to read.
			for bound := range min(models[at].preemptions, 4) + 1 {
				if result := explore.Run(bound, models[at].program); result.Failure != nil {
					t.Logf("caught in schedule %d at bound %d: %v", result.Schedules, bound, result.Failure)
					require.NotContains(t, result.Failure.Reason, "not deterministic")
					return
				}
			}
			t.Fatal("not caught")
		})
	}
}
