package counters_test

import (
	"fmt"
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/measure/reading"
)

func report(t *testing.T, p *reading.Process) string {
	t.Helper()
	var out strings.Builder
	n, err := snapshotOf(p).WriteTo(&out)
	require.NoError(t, err)
	require.EqualValues(t, out.Len(), n)
	return out.String()
}

func TestReport(t *testing.T) {
	p := twoWorkers()
	p.Locks = p.Locks[1:]
	assert.Equal(t, `/threads{locality#0/pool#default/worker-thread#0}/count/cumulative,1,2.015078,[s],30
/threads{locality#0/pool#default/worker-thread#0}/time/cumulative,1,2.015078,[s],9000,[ns]
/threads{locality#0/pool#default/worker-thread#0}/time/cumulative-overhead,1,2.015078,[s],1000,[ns]
/threads{locality#0/pool#default/worker-thread#0}/idle-rate,1,2.015078,[s],1000,[0.01%]
/threads{locality#0/pool#default/worker-thread#1}/count/cumulative,1,2.015078,[s],10
/threads{locality#0/pool#default/worker-thread#1}/time/cumulative,1,2.015078,[s],1000,[ns]
/threads{locality#0/pool#default/worker-thread#1}/time/cumulative-overhead,1,2.015078,[s],4000,[ns]
/threads{locality#0/pool#default/worker-thread#1}/idle-rate,1,2.015078,[s],8000,[0.01%]
/threads{locality#0/total/total}/count/cumulative,1,2.015078,[s],40
/threads{locality#0/total/total}/time/cumulative,1,2.015078,[s],10000,[ns]
/threads{locality#0/total/total}/time/cumulative-overhead,1,2.015078,[s],5000,[ns]
/threads{locality#0/total/total}/idle-rate,1,2.015078,[s],3333,[0.01%]
/threads{locality#0/total/total}/time/average,1,2.015078,[s],250,[ns]
/threads{locality#0/total/total}/time/overall,1,2.015078,[s],15000,[ns]
/threads{locality#0/total/total}/time/overhead/scheduling,1,2.015078,[s],150,[ns]
/threads{locality#0/total/total}/time/overhead/locks,1,2.015078,[s],2300,[ns]
/threads{locality#0/total/total}/time/overhead/blocked,1,2.015078,[s],0,[ns]
/threads{locality#0/total/total}/time/overhead/no-work,1,2.015078,[s],2550,[ns]
/locks{locality#0/total/total}/time/wait@queue,1,2.015078,[s],3733,[ns]
/locks{locality#0/total/total}/time/idle-caused@queue,1,2.015078,[s],2200,[ns]
/locks{locality#0/total/total}/time/hold@queue,1,2.015078,[s],7500,[ns]
/locks{locality#0/total/total}/utilization@queue,1,2.015078,[s],7500,[0.01%]
/locks{locality#0/total/total}/count/acquired@queue,1,2.015078,[s],400
/locks{locality#0/total/total}/count/contended@queue,1,2.015078,[s],100
/locks{locality#0/total/total}/count/waiters@queue,1,2.015078,[s],2
/locks{locality#0/total/total}/count/instances@queue,1,2.015078,[s],1
`, report(t, p))
}

func reportedLocks(t *testing.T, p *reading.Process) []string {
	t.Helper()
	var locks []string
	for _, match := range regexp.MustCompile(`/time/wait@(\w+)`).FindAllStringSubmatch(report(t, p), -1) {
		locks = append(locks, match[1])
	}
	return locks
}

func TestReportEndsWithTheWorstOfTenLocks(t *testing.T) {
	p := twoWorkers()
	for i := range int64(12) {
		p.Locks = append(p.Locks, reading.Lock{Number: 2 + int(i), Name: fmt.Sprintf("w%02d", i), Wait: reading.WaitsOf(waits{worker0: 1e6 + i})})
	}
	assert.Equal(t, []string{"w04", "w05", "w06", "w07", "w08", "w09", "w10", "w11", "cache", "queue"}, reportedLocks(t, p))
}

func TestReportSkipsWhatWasNotMeasured(t *testing.T) {
	p := &reading.Process{Locks: []reading.Lock{
		{Name: "held", Hold: 5, Instances: 1},
		{Name: "taken", Acquired: 1, Instances: 1},
		{Name: "unused", Instances: 4, Wait: reading.WaitsOf(waits{worker0: 0})},
	}}
	assert.Equal(t, []string{"taken", "held"}, reportedLocks(t, p))
	assert.NotContains(t, report(t, p), "/threads")
	assert.Empty(t, report(t, &reading.Process{}))
}

func TestReportReturnsTheWritersError(t *testing.T) {
	r, w := io.Pipe()
	require.NoError(t, r.Close())
	_, err := snapshotOf(twoWorkers()).WriteTo(w)
	assert.ErrorIs(t, err, io.ErrClosedPipe)
}
