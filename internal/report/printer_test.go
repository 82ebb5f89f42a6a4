package report

import (
	"encoding/csv"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/counters/logs"
	"github.com/spindle/spindle/internal/measure/reading"
	"github.com/spindle/spindle/internal/testing/testenv"
)

func TestMain(m *testing.M) { testenv.RunWithoutLeaks(m) }

const (
	tasksName  = "/threads{locality#0/total/total}/count/cumulative"
	uptimeName = "/runtime{locality#0/total}/uptime"
)

// A program is a source whose figures the test sets.
type program struct{ tasks, snapshots atomic.Int64 }

func (p *program) snapshot() *counters.Snapshot {
	return reading.Seal[counters.Snapshot](&reading.Process{
		To:    1e9 + p.snapshots.Add(1),
		Pools: []reading.Pool{{Name: "default", Workers: []reading.Worker{{Tasks: p.tasks.Load(), Unpinned: "--bind=none"}}}},
		Locks: []reading.Lock{{Name: "queue", Acquired: 3}},
	})
}

func patterns(texts ...string) (all []Pattern) {
	for _, text := range texts {
		all = append(all, Pattern{counters.Request{Pattern: text}, "--print-counter"})
	}
	return all
}

func start(t *testing.T, plan Plan, from *program) *Printer {
	t.Helper()
	require.NoError(t, plan.Check(from.snapshot))
	p, err := Start(plan, from.snapshot)
	require.NoError(t, err)
	return p
}

func content(t *testing.T, path string) string {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(text)
}

// capture sends a standard stream to a file, and returns a function that reads that.
func capture(t *testing.T, stream **os.File) func() string {
	t.Helper()
	file, err := os.Create(filepath.Join(t.TempDir(), "stream"))
	require.NoError(t, err)
	original := *stream
	*stream = file
	t.Cleanup(func() {
		*stream = original
		assert.NoError(t, file.Close())
	})
	return func() string { return content(t, file.Name()) }
}

// sum adds up the task counts in lines of the normal format, which must be whole.
func sum(t *testing.T, text string) (tasks int64) {
	t.Helper()
	for line := range strings.Lines(text) {
		require.Regexp(t, `^/[^,]*,\d+,[\d.]+,\[s\],[\d.]+(,\[.*\])?\n$`, line)
		if fields := strings.Split(strings.TrimSpace(line), ","); fields[0] == tasksName {
			n, err := strconv.ParseInt(fields[4], 10, 64)
			require.NoError(t, err)
			tasks += n
		}
	}
	return tasks
}

func TestWhenAndHow(t *testing.T) {
	line := func(sequence, value string) string {
		return tasksName + "," + sequence + ",1.000000,[s]," + value + "\n"
	}
	for name, tc := range map[string]struct {
		plan Plan
		want string
	}{
		"at exit":      {Plan{}, line("1", "7")},
		"at startup":   {Plan{AtStartup: true}, "startup\n" + line("1", "2") + line("2", "7")},
		"only then":    {Plan{AtStartup: true, NoShutdown: true}, "startup\n" + line("1", "2")},
		"never":        {Plan{NoShutdown: true}, ""},
		"nowhere":      {Plan{Destination: Nowhere, AtStartup: true}, ""},
		"with a reset": {Plan{Interval: time.Hour, ResetAll: true}, line("1", "2") + line("2", "5")},
		"with types":   {Plan{Types: true}, line("1", "7,[],counter_type::monotonically_increasing")},
		"csv":          {Plan{Format: logs.CSV, AtStartup: true}, tasksName + "\n2\n7\n"},
		"no header":    {Plan{Format: logs.CSV, NoHeader: true}, "7\n"},
	} {
		t.Run(name, func(t *testing.T) {
			places.Clear()
			stdout, stderr, from := capture(t, &os.Stdout), capture(t, &os.Stderr), new(program)
			tc.plan.Patterns = patterns(tasksName)
			from.tasks.Store(2)
			p := start(t, tc.plan, from)
			from.tasks.Store(7)
			require.NoError(t, p.Stop())
			assert.Equal(t, tc.want, stdout())
			assert.Empty(t, stderr())
		})
	}
}

func TestTheReportComesFirst(t *testing.T) {
	stdout, from := capture(t, &os.Stdout), new(program)
	require.NoError(t, start(t, Plan{Standard: true, Patterns: patterns("/threadqueue{locality#0/total/total}/length")}, from).Stop())
	var report strings.Builder
	_, err := from.snapshot().WriteTo(&report)
	require.NoError(t, err)
	assert.Equal(t, report.String()+"/threadqueue{locality#0/total/total}/length,1,1.000000,[s],0\n", stdout())
}

func TestItSaysWhyACounterIsMissing(t *testing.T) {
	stdout, stderr := capture(t, &os.Stdout), capture(t, &os.Stderr)
	plan := Plan{AtStartup: true, Patterns: patterns("/threads/time/cpu-user", "/locks/time/wait@qeue", uptimeName)}
	require.NoError(t, start(t, plan, new(program)).Stop())
	assert.Equal(t, 2, strings.Count(stdout(), uptimeName))
	assert.Regexp(t, `^spindle: .*cpu-user" is unavailable here.*\nspindle: .*the nearest is @queue\n$`, stderr())
}

func TestWhatCannotWorkIsRefusedAtStart(t *testing.T) {
	require.EqualError(t, Plan{Patterns: patterns(uptimeName, "/threads/idel-rate")}.Check(new(program).snapshot),
		`--print-counter: unknown counter "/threads/idel-rate": there is no such type; the nearest is /threads/idle-rate`)
	for _, path := range []string{t.TempDir(), filepath.Join(t.TempDir(), "missing", "log")} {
		_, err := Start(Plan{Standard: true, Destination: path}, new(program).snapshot)
		assert.ErrorContains(t, err, path)
	}
}

func TestCountersAreNotAddedToAFileThatTheyWouldSpoil(t *testing.T) {
	path := filepath.Join(t.TempDir(), "file")
	for _, before := range []string{"\x89PNG\x00", "{\n  \"spindle\": 1\n}\n", `{"displayTimeUnit":"ns","traceEvents":[` + "\n"} {
		require.NoError(t, os.WriteFile(path, []byte(before), 0o600))
		_, err := Start(Plan{Standard: true, Destination: path}, new(program).snapshot)
		assert.ErrorContains(t, err, "is no log")
		assert.Equal(t, before, content(t, path))
	}
}

func TestPrintsFromManyGoroutinesLoseNothing(t *testing.T) {
	path, from := filepath.Join(t.TempDir(), "log"), new(program)
	p := start(t, Plan{Patterns: patterns(tasksName), ResetAll: true, Interval: time.Millisecond, Destination: path, Locally: true}, from)
	var callers sync.WaitGroup
	for range 4 {
		callers.Go(func() {
			for range 50 {
				from.tasks.Add(1)
				assert.NoError(t, p.Print(""))
			}
		})
	}
	callers.Wait()
	assert.EqualValues(t, 200, sum(t, content(t, path+".0")), "Print returns once it has written")
	require.NoError(t, p.Stop())
	assert.ErrorIs(t, p.Print("late"), ErrStopped)
	assert.EqualValues(t, 200, sum(t, content(t, path+".0")))
}

func rows(t *testing.T, path string) [][]string {
	t.Helper()
	all, err := csv.NewReader(strings.NewReader(content(t, path))).ReadAll()
	require.NoError(t, err)
	return all
}

func TestACSVFileHoldsOneTable(t *testing.T) {
	stderr, dir := capture(t, &os.Stderr), t.TempDir()
	run := func(names ...string) {
		plan := Plan{Patterns: patterns(names...), Format: logs.CSV, Destination: filepath.Join(dir, "log.csv")}
		require.NoError(t, start(t, plan, new(program)).Stop())
	}
	run(tasksName)
	run(tasksName)
	require.Empty(t, stderr())
	run(tasksName, uptimeName)
	run(tasksName, uptimeName)
	run(tasksName)
	assert.Equal(t, [][]string{{tasksName}, {"0"}, {"0"}, {"0"}}, rows(t, filepath.Join(dir, "log.csv")))
	assert.Len(t, rows(t, filepath.Join(dir, "log.2.csv")), 3)
	assert.Regexp(t, `has other columns, so the counters go to ".*log.2.csv"`, stderr())
}

func TestAppendingToAFileAsAnEditorSavedIt(t *testing.T) {
	for before, added := range map[string]string{
		"":                                 tasksName + "\n0\n",
		tasksName:                          "\n0\n",
		tasksName + "\n5":                  "\n0\n",
		"\ufeff" + tasksName + "\r\n5\r\n": "0\n",
	} {
		path := filepath.Join(t.TempDir(), "log.csv")
		require.NoError(t, os.WriteFile(path, []byte(before), 0o600))
		require.NoError(t, start(t, Plan{Patterns: patterns(tasksName), Format: logs.CSV, Destination: path}, new(program)).Stop())
		assert.Equal(t, before+added, content(t, path))
	}
}

func TestPrintersThatShareAFileWriteOneHeader(t *testing.T) {
	plan := Plan{Patterns: patterns(tasksName, uptimeName), Format: logs.CSV, Destination: filepath.Join(t.TempDir(), "log.csv")}
	var runs sync.WaitGroup
	for range 4 {
		p := start(t, plan, new(program))
		runs.Go(func() {
			for range 20 {
				assert.NoError(t, p.Print("caption"))
			}
			assert.NoError(t, p.Stop())
		})
	}
	runs.Wait()
	assert.Len(t, rows(t, plan.Destination), 1+4*21)
}

func TestHPXsKinds(t *testing.T) {
	defer counters.Must(counters.NewCount("served", "", "")).Remove()
	defer counters.Must(counters.NewGauge("time/count/open", "", "")).Remove()
	fixed := new(program).snapshot()
	for _, c := range []struct {
		from          *counters.Snapshot
		pattern, want string
	}{
		{fixed, uptimeName, "elapsed_time"},
		{fixed, "/threadqueue/length", "raw"},
		{fixed, "/arithmetics/add@" + tasksName + "," + tasksName, "aggregated"},
		{fixed, "/locks/time/wait@queue", "monotonically_increasing"},
		{fixed, "/locks/time/wait-max@queue", "raw"},
		{fixed, "/threads/time/average", "average_timer"},
		{fixed, "/threads/idle-rate", "average_count"},
		{counters.Read(), "/runtime/count/goroutines", "raw"},
		{counters.Read(), "/runtime/count/gc-cycles", "monotonically_increasing"},
		{counters.Read(), "/user/served", "monotonically_increasing"},
		{counters.Read(), "/user/time/count/open", "raw"},
	} {
		samples, err := c.from.Select(c.pattern)
		require.NoError(t, err)
		assert.Equal(t, c.want, hpxKind(samples[0]), c.pattern)
	}
	assert.Equal(t, "aggregated", hpxKind(counters.Sample{Name: "/statistics{" + uptimeName + "}/max"}))
}

func TestLists(t *testing.T) {
	var names, infos strings.Builder
	require.NoError(t, Lists(&names, true, false))
	require.NoError(t, Lists(&infos, false, true))
	assert.Len(t, strings.Fields(names.String()), len(counters.Types())+len(counters.DerivedTypes()))
	assert.Subset(t, strings.Fields(names.String()), []string{"/statistics/rolling_max", "/arithmetics/add"})
	assert.Contains(t, infos.String(), `fullname: /threads/time/overall
helptext: Wall time since the worker started.
unit:     ns
accuracy: exact
per:      pool, worker

`)
	r, closed := io.Pipe()
	require.NoError(t, r.Close())
	assert.ErrorIs(t, Lists(closed, true, false), io.ErrClosedPipe)
	assert.NoError(t, Lists(closed, false, false), "nothing to write")
}
