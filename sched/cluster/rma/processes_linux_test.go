package rma

import (
	"fmt"
	"os"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/cluster"
	"github.com/spindle/spindle/sched/cluster/internal/jobtest"
)

// TestMain lets a launcher start the test binary as a job, with RMA_TEST_JOB=count on
// at least 4 localities, or RMA_TEST_JOB=history on 4 of one host.
func TestMain(m *testing.M) {
	switch job := os.Getenv("RMA_TEST_JOB"); job {
	case "":
		m.Run()
	case "count":
		cluster.Main(printCounts)
	case "history":
		cluster.Main(printVerdicts)
	default:
		fmt.Fprintf(os.Stderr, "RMA_TEST_JOB is %q, and not count or history\n", job)
		os.Exit(2)
	}
}

var (
	counting = cluster.NewAction("count messages", func(t *sched.Task, _ struct{}) ([]jobtest.Cost, error) {
		return countMessages(t.Context())
	})
	recording = cluster.NewAction("make a history", func(t *sched.Task, faulty bool) ([]event, error) {
		return makeHistory(t.Context(), 7, hostClock, map[bool]func(*client) error{false: noFault, true: lockOfNobody}[faulty])
	})
)

// hostClock is the same in every process of a host.
func hostClock() int64 {
	var now unix.Timespec
	if err := unix.ClockGettime(unix.CLOCK_MONOTONIC, &now); err != nil {
		panic(err)
	}
	return now.Nano()
}

func printCounts(t *sched.Task) error {
	size := cluster.Size(t.Context())
	if size < 4 {
		return fmt.Errorf("counting needs at least 4 localities, not %d", size)
	}
	costs, err := counting.Everywhere(t.Context(), struct{}{})
	if err != nil {
		return err
	}
	for i, cost := range costs[0] {
		fmt.Printf("N=%d %s: %d messages, as %s; %d from the busiest\n", size, patterns[i].name, cost.Total, patterns[i].formula, cost.Busiest)
	}
	return nil
}

func printVerdicts(t *sched.Task) error {
	if size := cluster.Size(t.Context()); size != historySize {
		return fmt.Errorf("a history needs %d localities, not %d", historySize, size)
	}
	for _, faulty := range []bool{false, true} {
		histories, err := recording.Everywhere(t.Context(), faulty)
		if err != nil {
			return err
		}
		fmt.Printf("seeded fault: %v, linearizable: %v, events: %d\n", faulty, verdictOn(histories[0]), len(histories[0]))
	}
	return nil
}

func TestRealProcessesSendTheSameMessagesAndAreLinearizable(t *testing.T) {
	out := testenv.RunJob(t, historySize, func() {
		cluster.Main(func(t *sched.Task) error {
			t.Fail(printCounts(t))
			return printVerdicts(t)
		})
	})
	require.Contains(t, out, "`LockAll`, `Unlock`: 48 messages")
	require.Contains(t, out, "`CollectiveUnlockAll`: 12 messages")
	require.Regexp(t, `seeded fault: false, linearizable: Ok, events: \d{3}`, out)
	require.Contains(t, out, "seeded fault: true, linearizable: Illegal")
}
