package sched

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestAThiefEmptiesNearQueuesFirst(t *testing.T) {
	for range 20 { // a thief begins at random
		rt := &Runtime{workers: make([]*worker, 6)}
		rt.spares.init(rt)
		owners := map[*job]int{}
		for i := range rt.workers {
			rt.workers[i] = newWorker(rt, i)
			j := new(job)
			owners[j] = i
			rt.workers[i].deque.Push(j)
		}
		rt.introduceNeighbours([][]int{{1, 4}, {1, 2, 4, 5}})
		var victims []int
		for j, _ := rt.workers[4].steal(); j != nil; j, _ = rt.workers[4].steal() {
			victims = append(victims, owners[j])
		}
		require.Len(t, victims, 5)
		require.Equal(t, 1, victims[0])
		require.ElementsMatch(t, []int{2, 5}, victims[1:3])
	}
}
