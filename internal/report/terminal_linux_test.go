package report

import (
	"bufio"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/counters/logs"
	"github.com/spindle/spindle/internal/measure/reading"
)

func TestATerminalGetsATableUnlessAFormatIsNamed(t *testing.T) {
	oneWorker := reading.Seal[counters.Snapshot](&reading.Process{To: 1e9, Pools: []reading.Pool{{Name: "default", Workers: make([]reading.Worker, 1)}}})
	for format, want := range map[logs.Format]string{"": "^Counters at", logs.Normal: "^/threads"} {
		screen, terminal, err := pty.Open()
		require.NoError(t, err)
		defer screen.Close()
		defer terminal.Close()
		printer, err := Start(Plan{Standard: true, Format: format, Destination: terminal.Name()}, func() *counters.Snapshot { return oneWorker })
		require.NoError(t, err)
		require.NoError(t, printer.Stop())
		first, err := bufio.NewReader(screen).ReadString('\n')
		require.NoError(t, err)
		require.Regexp(t, want, first)
	}
}
