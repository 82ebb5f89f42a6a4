package rma

import (
	"context"
	"sync/atomic"
	"testing"

	"github.com/anishathalye/porcupine"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/measure/wire"
	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/sched/cluster"
	"github.com/spindle/spindle/sched/cluster/internal/jobtest"
)

// model checks all pairs as one object, since a lock-all sees them at one instant, and each counter alone.
var model = porcupine.Model{
	Partition: func(history []porcupine.Operation) [][]porcupine.Operation {
		parts := make([][]porcupine.Operation, historySize+1)
		for _, op := range history {
			part := historySize
			if e := op.Input.(event); e.Kind >= fetchAdd {
				part = e.Target
			}
			parts[part] = append(parts[part], op)
		}
		return parts
	},
	Init: func() any { return [historySize]int64{} },
	Step: func(state, input, _ any) (bool, any) {
		values, e := state.([historySize]int64), input.(event)
		for i, seen := range e.Seen {
			if seen != values[e.Target+i/2] {
				return false, state
			}
		}
		switch value := &values[e.Target]; {
		case e.Kind == fetchAdd, e.Kind == add:
			*value += e.Value
		case e.Kind == swapPair, e.Kind == swap, e.Kind == compareSwap && *value == e.Expected:
			*value = e.Value
		}
		return true, values
	},
}

func verdictOn(history []event) porcupine.CheckResult {
	var ops []porcupine.Operation
	for _, e := range history {
		ops = append(ops, porcupine.Operation{Input: e, Call: e.Call, Return: e.Return})
	}
	return porcupine.CheckOperationsTimeout(model, ops, testenv.Patience)
}

func noFault(*client) error { return nil }

func historyOn(t *testing.T, job jobtest.SPMD, seed uint64, fault func(*client) error) (history []event) {
	var ticks atomic.Int64
	job.Do(t, func(ctx context.Context, rank int) error {
		all, err := makeHistory(ctx, seed, func() int64 { return ticks.Add(1) }, fault)
		if rank == 0 {
			history = all
		}
		return err
	})
	require.Greater(t, len(history), 400)
	return history
}

func TestEpochsAndAtomicsAreLinearizable(t *testing.T) {
	job := jobtest.NewSPMD(t, historySize)
	for seed := range uint64(3) {
		require.Equal(t, porcupine.Ok, verdictOn(historyOn(t, job, seed, noFault)), "seed %d", seed)
	}
}

// lockOfNobody has all localities read before any writes, as if exclusive locks were shared.
func lockOfNobody(c *client) error {
	return c.update(1, Shared, func() error { return cluster.Barrier(c.ctx) })
}

// A stutter applies the first fetch-and-add that it gets twice.
type stutter struct {
	memory
	done bool
}

func (s *stutter) apply(batch []byte) ([]byte, error) {
	fetched, err := s.memory.apply(batch)
	if !s.done && wire.Read(batch).Byte() == byte(Sum)|fetches {
		s.done = true
		_, err = s.memory.apply(batch)
	}
	return fetched, err
}

func TestTheCheckOfLinearizabilityFindsSeededFaults(t *testing.T) {
	job := jobtest.NewSPMD(t, historySize)
	for name, fault := range map[string]func(*client) error{
		"a lock that excludes nobody": lockOfNobody,
		"an atomic that is applied twice": func(c *client) error {
			p := c.window.part
			p.mu.Lock()
			defer p.mu.Unlock()
			p.memory = &stutter{memory: p.memory}
			return nil
		},
	} {
		require.Equal(t, porcupine.Illegal, verdictOn(historyOn(t, job, 0, fault)), name)
	}
}
