package engine

import (
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/engine/backoff"
)

// unstarted returns a pool whose workers the test itself stands for.
func unstarted(c PoolConfig) *Pool { return newPool(&Runtime{cpus: runtime.NumCPU()}, c, false) }

func TestAThiefEmptiesNearDequesFirst(t *testing.T) {
	for range 20 { // a thief begins at random
		p := unstarted(PoolConfig{Workers: 6, Circles: [][]int{{1, 4}, {1, 2, 4, 5}}})
		owners := map[*Job]int{}
		for i, w := range p.workers {
			j := new(Job)
			owners[j] = i
			w.Deque.Push(j)
		}
		var victims []int
		for j, _ := p.workers[4].steal(); j != nil; j, _ = p.workers[4].steal() {
			victims = append(victims, owners[j])
		}
		require.Len(t, victims, 5)
		require.Equal(t, 1, victims[0])
		require.ElementsMatch(t, []int{2, 5}, victims[1:3])
	}
}

func TestSpinsAreBoundedByTheModeTheRoomAndTheSetting(t *testing.T) {
	const wakeUp = 80 * time.Microsecond
	require.Zero(t, unstarted(PoolConfig{Workers: 1, WakeUp: wakeUp, NeverSpins: true}).limits)
	require.Equal(t, backoff.Tight(int64(wakeUp)), unstarted(PoolConfig{Workers: runtime.NumCPU() + 1, WakeUp: wakeUp}).limits)
	require.Equal(t, backoff.Tight(int64(wakeUp)), unstarted(PoolConfig{Workers: 1, WakeUp: wakeUp, Tight: true}).limits)
	require.Equal(t, backoff.Roomy(int64(wakeUp)), unstarted(PoolConfig{Workers: 1, WakeUp: wakeUp}).limits)
}
