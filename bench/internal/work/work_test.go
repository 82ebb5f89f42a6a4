package work

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestSerialSearchFindsThePublishedCounts(t *testing.T) {
	for name, tree := range PublishedTrees {
		assert.Equal(t, tree.Answer, NewSearch(tree.Job).Serial(), name)
	}
}

func TestWantCountsEveryLevel(t *testing.T) {
	job := Job{Kind: Tree, Depth: 20, Fanout: 2}
	assert.Equal(t, Answer{Tasks: 2_097_151}, job.Want())
}

func TestTallyCountsThreadsWithoutASlot(t *testing.T) {
	tally := NewTally(1)
	tally.Task(0)
	tally.Task(-1)
	tally.Node(0, 3, 2)
	tally.Node(7, 5, 0)
	assert.Equal(t, Answer{Tasks: 4, Leaves: 1, Depth: 5}, tally.Drain())
	assert.Zero(t, tally.Drain())
}
