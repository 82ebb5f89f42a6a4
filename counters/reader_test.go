package counters_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/measure/hist"
	"github.com/spindle/spindle/internal/measure/reading"
)

// A changingProcess gives readings with new figures, in which pools, workers and
// names now and then come and go.
type changingProcess struct {
	random *rand.Rand
	shape  uint64 // the seed of what there is
	now    int64
	users  []*counters.Count
	made   int
}

func (c *changingProcess) next(t *testing.T) *counters.Snapshot {
	if c.random.IntN(3) == 0 {
		c.shape = c.random.Uint64()
	}
	if c.random.IntN(4) == 0 {
		c.made++
		count := counters.Must(counters.NewCount(fmt.Sprint("changing-", c.made), "", "A count."))
		t.Cleanup(count.Remove)
		count.Add(c.random.Int64N(1000))
		c.users = append(c.users, count)
	}
	if len(c.users) > 0 && c.random.IntN(4) == 0 {
		at := c.random.IntN(len(c.users))
		c.users[at].Remove()
		c.users = slices.Delete(c.users, at, at+1)
	}
	c.now += 1000
	shape := rand.New(rand.NewPCG(c.shape, 0))
	p := &reading.Process{To: c.now, System: system(), Users: reading.Open(counters.Read()).Users}
	for id := range 3 {
		if shape.IntN(3) == 0 {
			continue
		}
		pool := reading.Pool{ID: id, Name: fmt.Sprint("p", id+3*shape.IntN(2)), External: c.worker(shape), Handoffs: c.figure()}
		for range 1 + shape.IntN(2) {
			pool.Workers = append(pool.Workers, c.worker(shape))
		}
		p.Pools = append(p.Pools, pool)
	}
	for number, name := range someNames(shape) {
		p.Locks = append(p.Locks, reading.Lock{
			Name: name, Number: number, Hold: c.figure(), Instances: 1, WaitTimes: c.durations(hist.Coarse),
			Wait: reading.WaitsOf(waits{worker0: c.figure(), worker1: c.figure(), reading.External: c.figure()}),
		})
	}
	return snapshotOf(p)
}

// figure is often 0, which hides an external line.
func (c *changingProcess) figure() int64 { return max(c.random.Int64N(1000)-300, 0) }

func (c *changingProcess) durations(precision hist.Precision) hist.Counts {
	return durations(precision, map[int64]int64{c.figure(): 1 + c.figure()})
}

func (c *changingProcess) worker(shape *rand.Rand) reading.Worker {
	w := reading.Worker{
		Times: reading.Times{Task: c.figure(), NoWork: c.figure()}, Tasks: c.figure(), IdleCaused: []int64{c.figure()},
		Durations: c.durations(hist.Fine), Named: map[string]reading.Named{},
	}
	if c.random.IntN(8) == 0 {
		w.Unpinned = "it was not asked for"
	}
	for _, name := range someNames(shape) {
		w.Named[name] = reading.Named{Task: c.figure(), Tasks: c.figure(), Durations: c.durations(hist.Fine)}
	}
	return w
}

func someNames(shape *rand.Rand) []string {
	return slices.DeleteFunc([]string{"a", "b,*", "c"}, func(string) bool { return shape.IntN(2) == 0 })
}

func TestReaderAnswersAsANewQueryDoesWhileNamesComeAndGo(t *testing.T) {
	for seed, patterns := range [][]string{
		{"/*"},
		{"/*@*"},
		{"/*histogram"},
		{"/*{locality#0/pool#*}/*"},
		{"/threads{locality#0/pool#p1/total}/*"},
		{"/threads{locality#0/worker-thread#*}/*"},
		{"/threads{locality#0/worker-thread#2/total}/time/p50@a"},
		{"/locks{locality#0/external}/*@c"},
		{"/user/*", "/threads/time/*", "/threads/time/p50"},
		{"/arithmetics/add@/threads/time/p99,/locks/time/wait@*"},
	} {
		t.Run(fmt.Sprint(patterns), func(t *testing.T) {
			var requests []counters.Request
			for _, pattern := range patterns {
				requests = append(requests, counters.Request{Pattern: pattern})
			}
			process := changingProcess{random: rand.New(rand.NewPCG(uint64(seed), 1))}
			now := process.next(t)
			for _, err := now.Select(patterns...); err != nil; _, err = now.Select(patterns...) {
				now = process.next(t)
			}
			reader, err := counters.NewReader(func() *counters.Snapshot { return now }, requests...)
			require.NoError(t, err)
			got := []counters.Sample{{Name: "given"}}
			for sequence := 1; sequence <= 25; sequence++ {
				now = process.next(t)
				want, wantErr := now.Select(patterns...)
				for i := range want {
					want[i].Sequence = sequence
				}
				got, err = reader.Append(got[:1])
				require.Equal(t, fmt.Sprint(wantErr), fmt.Sprint(err), "reading %d", sequence)
				require.Equal(t, append([]counters.Sample{{Name: "given"}}, want...), got, "reading %d", sequence)
			}
		})
	}
}

func TestReadingUnchangedCountersAllocatesNothingForEach(t *testing.T) {
	now := snapshotOf(twoWorkers())
	reader, err := counters.NewReader(func() *counters.Snapshot { return now }, counters.Request{Pattern: "/*"})
	require.NoError(t, err)
	var samples []counters.Sample
	allocations := testing.AllocsPerRun(5, func() { samples, err = reader.Append(samples[:0]) })
	require.NoError(t, err)
	require.Less(t, int(allocations), len(samples)/10)
}
