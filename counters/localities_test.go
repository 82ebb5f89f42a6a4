package counters_test

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/measure/reading"
)

const (
	lostLocality = -1
	tasksOfEach  = "/threads{locality#*/total/total}/count/cumulative"
)

// jobAt returns a job as one of its localities sees it after some seconds. Each has
// finished the given tasks and has a clock of its own.
func jobAt(here int, seconds int64, tasks ...int64) *counters.Snapshot {
	var own *reading.Process
	var others []*reading.Process
	for locality, count := range tasks {
		origin := int64(locality+1) * 1e12
		p := &reading.Process{
			Locality: locality, Localities: len(tasks), Origin: origin, From: origin, To: origin + seconds*1e9 + int64(locality),
			Network: &reading.Network{Sent: reading.Flow{Parcels: 2 * count}},
			Pools:   []reading.Pool{{Name: "default", Workers: make([]reading.Worker, 1+locality)}},
			Locks:   []reading.Lock{{Name: "queue", Hold: count, Instances: 1}},
			Users:   []reading.User{{UserInfo: &reading.UserInfo{Serial: 1, Name: fmt.Sprint("n", locality%2)}, Whole: 3 * count}},
		}
		p.Pools[0].Workers[0].Tasks = count
		if count == lostLocality {
			p = &reading.Process{Locality: locality, Absent: "it was killed"}
		}
		if locality == here {
			own = p
		} else {
			others = append(others, p)
		}
	}
	return snapshotOf(own.With(others))
}

func figuresOf(samples []counters.Sample) (values []float64) {
	for _, s := range samples {
		values = append(values, s.Value)
	}
	return values
}

func TestEveryLocalitySeesTheSameNames(t *testing.T) {
	for here := range 3 {
		s := jobAt(here, 5, 10, 20, 30)
		all := selected(t, s, tasksOfEach, "/threads{locality#2/total/total}/count/cumulative")
		assert.Equal(t, []float64{10, 20, 30}, figuresOf(all))
		for locality, sample := range all {
			assert.Equal(t, strings.Replace(tasksOfEach, "*", fmt.Sprint(locality), 1), sample.Name)
			assert.EqualValues(t, 5e9+int64(here), sample.Time, "one timestamp, the gatherer's")
			assert.Equal(t, sample.Value, value(t, s, sample.Name))
		}
		assert.Equal(t, []float64{20, 40, 60}, figuresOf(selected(t, s, "/parcels/count/nats/sent")), "no braces mean all")
		assert.Equal(t, 60.0, value(t, s, "/arithmetics/add@/threads/count/cumulative"))
		assert.Equal(t, 20.0, value(t, s, "/locks{locality#1}/time/hold@queue"))
		assert.Equal(t, []string{"/user{locality#0/total}/n0", "/user{locality#2/total}/n0"}, names(selected(t, s, "/user/n0")))
		assert.Len(t, selected(t, s, "/threads{locality#*/worker-thread#1}/count/cumulative"), 2, "locality 0 has one worker")

		_, err := s.Value("/threads/count/cumulative")
		require.ErrorContains(t, err, "selects 3 counters")
		for name, reason := range map[string]string{
			"/threads{locality#3/total}/idle-rate":                    "the last is locality#2",
			"/threads{locality#99999999999999999999/total}/idle-rate": "the last is locality#2",
			"/threads{locality#*/worker-thread#3}/idle-rate":          "no such worker",
			"/threads{locality#1/worker-thread#2}/idle-rate":          "no such worker",
		} {
			_, err := s.Select(name)
			require.ErrorIs(t, err, counters.ErrUnknown, name)
			require.ErrorContains(t, err, reason)
		}
	}
}

func TestASnapshotOfOneLocalitySaysWhereTheOthersAre(t *testing.T) {
	s := snapshotOf(reading.Open(jobAt(1, 5, 10, 20)).With(nil))
	assert.Equal(t, 20.0, value(t, s, "/threads/count/cumulative"))
	_, err := s.Value("/threads{locality#0}/count/cumulative")
	require.ErrorIs(t, err, counters.ErrUnavailable)
	require.ErrorContains(t, err, "cluster.Counters")

	since, err := jobAt(1, 6, 11, 22).Since(s).Select(tasksOfEach)
	require.ErrorIs(t, err, counters.ErrUnavailable)
	assert.Equal(t, []float64{2}, figuresOf(since))
}

func TestALostLocalityIsAbsentAndNeverZero(t *testing.T) {
	s := jobAt(0, 5, 10, lostLocality, 30)
	for pattern, want := range map[string][]float64{
		tasksOfEach:             {10, 30},
		"/parcels/count/*/sent": {20, 60},
		"/threads{locality#1/total}/count/cumulative": nil,
		"/arithmetics/add@/threads/count/cumulative":  nil,
	} {
		samples, err := s.Select(pattern)
		require.ErrorIs(t, err, counters.ErrUnavailable, pattern)
		require.ErrorContains(t, err, "locality#1 was not read: it was killed")
		assert.Equal(t, want, figuresOf(samples), pattern)
	}
	var report strings.Builder
	_, err := s.WriteTo(&report)
	require.ErrorContains(t, err, "locality#1 was not read")
	assert.NotContains(t, report.String(), "locality#1")
	assert.Regexp(t, `(?s)#2/pool#default/worker-thread#2.*#0/total/total}/idle-rate.*/parcels{locality#2.*/locks{locality#0.*/locks{locality#2[^\n]*\n$`, report.String())
}

func TestSinceSubtractsEachLocalityOnItsOwnClock(t *testing.T) {
	before, after := jobAt(1, 1, 1, 2, lostLocality, 4), jobAt(1, 2, 10, 20, 30, 40)
	for _, span := range []*counters.Snapshot{after.Since(before), before.Since(after)} {
		samples, err := span.Select(tasksOfEach, "/parcels/count/nats/sent", "/user/*")
		require.ErrorContains(t, err, "locality#2 was not read: at the start of the span")
		assert.Equal(t, []float64{9, 18, 36, 18, 36, 72, 27, 54, 108}, figuresOf(samples))
	}
}

func TestResetsLoseNothingOfALocalityThatMissesAReading(t *testing.T) {
	script := []*counters.Snapshot{
		jobAt(0, 1, 0, 0), jobAt(0, 2, 1, lostLocality), jobAt(0, 3, 2, 5), jobAt(0, 4, 3, lostLocality), jobAt(0, 5, 4, lostLocality), jobAt(0, 6, 5, 12),
	}
	next := 0
	reader, err := counters.NewReader(func() *counters.Snapshot { next++; return script[next-1] }, counters.Request{Pattern: tasksOfEach, Reset: true})
	require.NoError(t, err)
	for _, want := range [][]float64{{1}, {1, 5}, {1}, {1}, {1, 7}} {
		samples, err := reader.Read()
		assert.Equal(t, len(want) == 1, err != nil)
		assert.Equal(t, want, figuresOf(samples))
	}
}

// The rows of a user's counter of another locality are made anew for each reading.
func TestStatisticsFollowEachLocalitysOwnCounters(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var seconds int64
		source := func() *counters.Snapshot { seconds++; return jobAt(0, seconds, seconds, 100*seconds, 10000*seconds) }
		reader, err := counters.NewReader(source, counters.Request{Pattern: "/statistics{/user/*}/min@1"})
		require.NoError(t, err)
		defer reader.Close()
		time.Sleep(5500 * time.Microsecond)
		samples, _ := reader.Read()
		assert.Equal(t, []float64{6, 600, 60000}, figuresOf(samples), "the first sample, which follows the reader's check of the names")
	})
}

func TestAProgramThatIsNoJobHasNoNetwork(t *testing.T) {
	_, err := counters.Read().Value("/parcels/count/nats/sent")
	require.ErrorIs(t, err, counters.ErrUnavailable)
	require.ErrorContains(t, err, "cluster.Main")
}
