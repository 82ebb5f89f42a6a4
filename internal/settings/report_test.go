package settings

import (
	"io"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/reading"
)

var oneUnpinnedWorker = (*counters.Snapshot)(reading.Seal(&reading.Process{
	To:    1e9,
	Pools: []reading.Pool{{Name: "default", Workers: []reading.Worker{{Tasks: 7, Unpinned: "--bind=none"}}}},
	Locks: []reading.Lock{{Name: "queue", Acquired: 3}},
}))

func reportOf(t *testing.T, line string) Report {
	t.Helper()
	s, err := resolveLine(t, "", line)
	require.NoError(t, err)
	return s.Report
}

func printed(t *testing.T, line string) (out, notes string) {
	t.Helper()
	var outText, notesText strings.Builder
	r := reportOf(t, line)
	require.NoError(t, r.Check(oneUnpinnedWorker))
	require.NoError(t, r.Print(&outText, &notesText, oneUnpinnedWorker))
	assert.Equal(t, line != "", r.Wanted())
	return outText.String(), notesText.String()
}

func TestPrint(t *testing.T) {
	const (
		patterns = "--print-counter=/runtime/uptime --print-counters=/locks/count/acquired@* --print-counter=/runtime/*"
		lines    = "/runtime{locality#0/total}/uptime,1,1.000000,[s],1,[s]\n/locks{locality#0/total}/count/acquired@queue,1,1.000000,[s],3\n"
	)
	var standard strings.Builder
	_, err := oneUnpinnedWorker.WriteTo(&standard)
	require.NoError(t, err)

	for line, want := range map[string]string{
		"":                             "",
		"--print-counters":             standard.String(),
		patterns:                       lines,
		patterns + " --print-counters": standard.String() + lines,
	} {
		out, notes := printed(t, line)
		assert.Equal(t, want, out, line)
		assert.Empty(t, notes, line)
	}
}

func TestPrintSaysWhyACounterIsMissing(t *testing.T) {
	out, notes := printed(t, "--print-counter=/threads/time/cpu-user --print-counter=/locks/time/wait@qeue --print-counter=/runtime/uptime")
	assert.Equal(t, "/runtime{locality#0/total}/uptime,1,1.000000,[s],1,[s]\n", out)
	assert.Equal(t, `--print-counter: counter "/threads/time/cpu-user" is unavailable here: worker 0 of pool default is not pinned: --bind=none
--print-counter: unknown counter "/locks/time/wait@qeue": nothing of that name has been measured; the nearest is @queue
`, notes)
}

func TestBadNameIsAnError(t *testing.T) {
	r := reportOf(t, "--print-counter=/runtime/uptime --hpx:print-counter=/threads/idel-rate")
	require.EqualError(t, r.Check(oneUnpinnedWorker),
		`--hpx:print-counter: unknown counter "/threads/idel-rate": there is no such type; the nearest is /threads/idle-rate`)
	assert.ErrorIs(t, r.Print(io.Discard, io.Discard, oneUnpinnedWorker), counters.ErrUnknown)
}

func TestFailedWriteIsAnError(t *testing.T) {
	r, closed := io.Pipe()
	require.NoError(t, r.Close())
	assert.ErrorIs(t, Report{standard: true}.Print(closed, io.Discard, oneUnpinnedWorker), io.ErrClosedPipe)
	assert.ErrorIs(t, Settings{ListCounters: true}.PrintLists(closed), io.ErrClosedPipe)
	assert.NoError(t, Settings{}.PrintLists(closed), "nothing to write")
}

func TestLists(t *testing.T) {
	var names, infos strings.Builder
	require.NoError(t, Settings{ListCounters: true}.PrintLists(&names))
	require.NoError(t, Settings{ListCounterInfos: true}.PrintLists(&infos))

	assert.Len(t, strings.Fields(names.String()), len(counters.Types()))
	for name := range strings.FieldsSeq(names.String()) {
		assert.NoError(t, reportOf(t, "--print-counter="+name).Check(oneUnpinnedWorker))
	}
	assert.Contains(t, infos.String(), `fullname: /threads/time/overall
helptext: Wall time since the worker started.
unit:     ns
accuracy: exact
per:      pool, worker

`)
}
