package stuck

import (
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func waiters(n int) []*Task {
	tasks := make([]*Task, n)
	for i := range tasks {
		tasks[i] = &Task{Identity: Identity{1, int64(i + 1)}, Number: uint64(i), Name: strconv.Itoa(i), Waiting: true, For: new(int)}
	}
	return tasks
}

func TestCyclesAreRealAndFoundWheneverOneExists(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 2000 {
		tasks := waiters(1 + random.IntN(8))
		for range random.IntN(2 * len(tasks)) {
			ahead := tasks[random.IntN(len(tasks))]
			ahead.Delays = append(ahead.Delays, tasks[random.IntN(len(tasks))].For)
		}
		g, ends := NewGraph(tasks), map[*Task]bool{}
		for range tasks {
			for _, task := range tasks {
				all := true
				for _, ahead := range g.ahead(task) {
					all = all && ends[ahead]
				}
				if all {
					ends[task] = true
				}
			}
		}
		cycles, seen := g.cycles(0), map[*Task]bool{}
		require.Equal(t, len(ends) < len(tasks), len(cycles) > 0)
		for _, cycle := range cycles {
			for i, task := range cycle {
				require.Contains(t, g.ahead(task), cycle[(i+1)%len(cycle)])
				require.False(t, seen[task])
				seen[task] = true
			}
		}
	}
}

func TestALongCycleMakesAShortReport(t *testing.T) {
	tasks := waiters(100_000)
	for i, task := range tasks {
		task.Delays = []Key{tasks[(i+1)%len(tasks)].For}
	}
	report := NewGraph(tasks).Describe(Traces{})
	require.Contains(t, report, "A cycle of 100000 tasks")
	require.Less(t, strings.Count(report, "\n"), 80)
}
