package work

import (
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestSerialSearchFindsThePublishedCounts(t *testing.T) {
	for name, tree := range PublishedTrees {
		assert.Equal(t, tree.Answer, NewSearch(tree.Job).Serial(), name)
	}
}

func TestWantGivesTheKnownAnswers(t *testing.T) {
	for _, tc := range []struct {
		job   Job
		want  Answer
		tasks int64
	}{
		{Job{Kind: Tree, Depth: 20, Fanout: 2}, Answer{Tasks: 2_097_151}, 2_097_151},
		{Job{Kind: Fib, Size: 32}, Answer{Checksum: 2_178_309}, 3_524_577},
		{Job{Kind: Skynet, Depth: 6}, Answer{Checksum: 499_999_500_000}, 1_111_111},
		{Job{Kind: Queens, Size: 13}, Answer{Checksum: 73_712}, 4_674_889},
	} {
		want, tasks := tc.job.Want()
		assert.Equal(t, tc.want, want, tc.job.Kind)
		assert.Equal(t, tc.tasks, tasks, tc.job.Kind)
	}
}

func TestChecksCatchWrongWork(t *testing.T) {
	loop, sort := Job{Kind: Loop, Tasks: 1, Size: 9, FreeSteps: 2}, Job{Kind: Sort, Size: 9}
	for name, tc := range map[string]struct {
		job Job
		run Run
	}{
		"an item skipped":    {loop, Looping(func(it *Items) error { it.Range(1, 9); return nil })},
		"an item done twice": {loop, Looping(func(it *Items) error { it.Range(0, 9); it.Item(4); return nil })},
		"out of order":       {sort, Sorting(func([]int64) error { return nil })},
		"a number lost":      {sort, Sorting(func(s []int64) error { slices.Sort(s); s[0] = s[1]; return nil })},
		"a column missing":   {Job{Kind: Matmul, Size: 9}, Multiplying(func(p Product) error { p.columns.hi--; p.Step(); return nil })},
	} {
		got, err := tc.run(tc.job, Untimed())
		require.NoError(t, err, name)
		want, _ := tc.job.Want()
		assert.NotEqual(t, want, got, name)
	}
}

func TestHalvesMeetOnlyIfTheyOverlap(t *testing.T) {
	inTurn, together := Untimed(), Untimed()
	_, err := Meeting(func(half func()) error { half(); half(); return nil })(Job{Tasks: 2, Patience: time.Microsecond}, inTurn)
	require.NoError(t, err)
	assert.Zero(t, inTurn.Met)

	_, err = Meeting(func(half func()) error {
		var other sync.WaitGroup
		other.Go(half)
		half()
		other.Wait()
		return nil
	})(Job{Tasks: 2, Patience: time.Minute}, together)
	require.NoError(t, err)
	assert.Equal(t, 2, together.Met)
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
