package logs_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/counters/logs"
	"github.com/spindle/spindle/internal/text"
	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
)

func TestTheOverviewFits80ColumnsAndReadsBack(t *testing.T) {
	names := []string{"queue", "队列, 東", "👩‍🔬 e\u0301tude", "> `quoted`", strings.Repeat("a long name ", 15), strings.Repeat("長", 50), "\x1b[2J"}
	rt, err := sched.New(sched.Workers(64))
	require.NoError(t, err)
	require.NoError(t, rt.Run(context.Background(), func(root *sched.Task) error {
		for _, name := range names {
			mutex := lock.NewMutex(name)
			root.Named(name).Apply(func(*sched.Task) {
				mutex.Lock()
				defer mutex.Unlock()
			})
		}
		return nil
	}))
	require.NoError(t, rt.Close())
	reader, err := counters.NewReader(rt.Snapshot, counters.Request{Overview: true})
	require.NoError(t, err)
	defer reader.Close()
	samples, err := reader.Read()
	require.NoError(t, err)

	table := write(t, logs.Table, logs.Options{}, snapshot(1, samples...))
	for line := range strings.Lines(table) {
		assert.LessOrEqual(t, text.Width(line), 80, line)
	}
	for _, head := range []string{"worker", "63", "total", "overhead", "no-work", "collector", "task name", "lock", "queue"} {
		assert.Contains(t, table, fmt.Sprintf("\n%s  ", head))
	}
	assert.True(t, strings.HasSuffix(table, "--explain.\n"), table)
	checkRoundTrip(t, logs.Table, [][]counters.Sample{samples}, "overview")
}
