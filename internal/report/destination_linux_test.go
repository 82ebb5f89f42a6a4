package report

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/spindle/spindle/internal/testing/testenv"
)

// shortenTimeout shortens stallTimeout, until the test ends or restore is called.
func shortenTimeout(t *testing.T) (restore func()) {
	usual := stallTimeout
	stallTimeout = 50 * time.Millisecond
	restore = func() { stallTimeout = usual }
	t.Cleanup(restore)
	return restore
}

func fifo(t *testing.T) string {
	path := filepath.Join(t.TempDir(), "fifo")
	require.NoError(t, unix.Mkfifo(path, 0o600))
	return path
}

func openReader(t *testing.T, path string) *os.File {
	reader, err := os.OpenFile(path, os.O_RDONLY|unix.O_NONBLOCK, 0)
	require.NoError(t, err)
	t.Cleanup(func() { _ = reader.Close() })
	return reader
}

func fill(t *testing.T, path string) {
	fd, err := unix.Open(path, unix.O_WRONLY|unix.O_NONBLOCK, 0)
	require.NoError(t, err)
	defer unix.Close(fd)
	for err == nil {
		_, err = unix.Write(fd, make([]byte, piece))
	}
	require.ErrorIs(t, err, unix.EAGAIN)
}

// bulky is a plan whose snapshots are larger than what a pipe takes in one piece.
func bulky(path string) Plan {
	return Plan{Patterns: patterns(tasksName, "/threads/*", "/locks/*"), ResetAll: true, Interval: time.Millisecond, Destination: path}
}

func awaitText(t *testing.T, text func() string) {
	t.Helper()
	testenv.Await(t, "something is told", func() bool { return text() != "" })
}

func TestAStalledFIFOIsToldOnceAndHoldsNothingUp(t *testing.T) {
	for name, opened := range map[string]bool{"nobody opens it": false, "nobody reads it": true} {
		t.Run(name, func(t *testing.T) {
			shortenTimeout(t)
			stderr, path, from := capture(t, &os.Stderr), fifo(t), new(program)
			if opened {
				openReader(t, path)
				fill(t, path)
			}
			p := start(t, bulky(path), from)
			taken := from.snapshots.Load()
			require.ErrorIs(t, p.Print(""), os.ErrDeadlineExceeded)
			assert.Equal(t, taken, from.snapshots.Load(), "snapshots pile up")
			require.ErrorIs(t, p.Stop(), os.ErrDeadlineExceeded)
			awaitText(t, stderr)
			assert.Regexp(t, `^spindle: cannot print the counters to ".*fifo": it has taken nothing for 50ms.*are lost\n$`, stderr())
		})
	}
}

func TestAFIFOThatIsReadLateLosesNoCount(t *testing.T) {
	restore := shortenTimeout(t)
	stderr, path, from := capture(t, &os.Stderr), fifo(t), new(program)
	reader := openReader(t, path)
	plan := bulky(path)
	plan.Interval = 0
	p := start(t, plan, from)
	for from.tasks.Add(1); p.Print("") == nil; {
		from.tasks.Add(1)
	}
	awaitText(t, stderr)
	from.tasks.Add(1000)
	var text []byte
	var reading sync.WaitGroup
	reading.Go(func() { text, _ = io.ReadAll(reader) })
	p.turn <- struct{}{} // the print under way reads stallTimeout no more
	restore()
	<-p.turn
	require.NoError(t, p.Stop())
	reading.Wait()
	assert.Equal(t, from.tasks.Load(), sum(t, string(text)))
}

func TestPrintersThatShareAPipeDoNotMixTheirLines(t *testing.T) {
	path := fifo(t)
	reader, from := openReader(t, path), [3]program{}
	var printers []*Printer
	for i := range from {
		printers = append(printers, start(t, bulky(path), &from[i]))
	}
	var runs sync.WaitGroup
	for i, p := range printers {
		runs.Go(func() {
			for range 10 {
				from[i].tasks.Add(1)
				assert.NoError(t, p.Print(""))
			}
			assert.NoError(t, p.Stop())
		})
	}
	text, err := io.ReadAll(reader)
	runs.Wait()
	require.NoError(t, err)
	assert.EqualValues(t, 30, sum(t, string(text)))
}

// A limit on the size of files cuts a write short, as a full disk does. It holds for
// the whole process, so this runs in one of its own.
func TestAFullDiskLosesNoCountOnceThereIsRoom(t *testing.T) {
	got := testenv.NewChild(t, func() {
		var limit unix.Rlimit
		require.NoError(t, unix.Getrlimit(unix.RLIMIT_FSIZE, &limit))
		require.NoError(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &unix.Rlimit{Cur: 100, Max: limit.Max}))
		from := new(program)
		p := start(t, Plan{Patterns: patterns(tasksName), ResetAll: true, Destination: "log"}, from)
		for i := range 10 {
			from.tasks.Add(3)
			require.Equal(t, i > 0, p.Print("") != nil)
		}
		require.NoError(t, unix.Setrlimit(unix.RLIMIT_FSIZE, &limit))
		require.NoError(t, p.Stop())
	})
	got.Dir = t.TempDir()
	outcome := got.Outcome(t)
	require.Zero(t, outcome.Status, outcome.Stdout)
	assert.Equal(t, 1, strings.Count(outcome.Stderr, "file too large"), outcome.Stderr)
	assert.EqualValues(t, 30, sum(t, content(t, filepath.Join(got.Dir, "log"))))
}

func TestAFullDiskIsAnErrorAtExit(t *testing.T) {
	stderr := capture(t, &os.Stderr)
	p := start(t, bulky("/dev/full"), new(program))
	awaitText(t, stderr)
	require.ErrorIs(t, p.Stop(), unix.ENOSPC)
	assert.Equal(t, 1, strings.Count(stderr(), "\n"), stderr())
}

func TestTellGivesUpOnAStalledStandardError(t *testing.T) {
	shortenTimeout(t)
	reader, writer, err := os.Pipe()
	require.NoError(t, err)
	defer func(original *os.File) { os.Stderr = original }(os.Stderr)
	os.Stderr = writer
	Tell(strings.Repeat("more than a pipe holds ", 100_000))
	require.EqualValues(t, 1, stuck.Load())
	Tell("dropped")
	require.EqualValues(t, 1, stuck.Load())
	require.NoError(t, reader.Close())
	testenv.Await(t, "the line has failed", func() bool { return stuck.Load() == 0 })
	require.NoError(t, writer.Close())
}
