package explain_test

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSlowestStageIsNamed(t *testing.T) {
	const read, write = "/waits/time/wait@pipeline stage read", "/waits/time/wait@pipeline stage write"
	report := explained(t, halfIdle.with(run{read: 600 * ms, write: 950 * ms, "/waits/time/wait@event": 990 * ms}))
	require.Equal(t, "stage", answer(report))
	require.Equal(t, "write", report.Runs[0].Causes[0].Where)

	require.Equal(t, "serial", answer(explained(t, halfIdle.with(run{write: 100 * ms}))))
	require.Equal(t, "healthy", answer(explained(t, healthy.with(run{write: 950 * ms}))))
}
