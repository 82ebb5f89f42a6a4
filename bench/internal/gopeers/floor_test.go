package gopeers

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/bench/internal/work"
)

func TestFloorsPutClosuresAndCellsOnTheHeap(t *testing.T) {
	for job, perTask := range map[work.Job]float64{
		{Kind: work.Tree, Depth: 9, Fanout: 2}: 1,
		{Kind: work.Skynet, Depth: 3}:          2,
	} {
		runner, err := Floors()[job.Kind](1)
		require.NoError(t, err)
		allocations := testing.AllocsPerRun(1, func() { _, err = runner.Run(job, work.Untimed()) })
		require.NoError(t, err)
		_, tasks := job.Want()
		assert.InDelta(t, perTask, allocations/float64(tasks), 0.05, job.Kind)
	}
}
