package sched_test

import (
	"encoding/csv"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
)

const (
	inTotal     = "{locality#0/total/total}"
	tasksTotal  = "/threads" + inTotal + "/count/cumulative"
	queuedTotal = "/threadqueue" + inTotal + "/length"
)

// printed runs a root under Main, which must succeed and say nothing, and returns
// its standard output.
func printed(t *testing.T, root func(*sched.Task), line string) string {
	t.Helper()
	got := testenv.NewChild(t, mainOf(func(task *sched.Task) error { root(task); return nil }), strings.Fields(line)...).Outcome(t)
	require.Zero(t, got.Status, got.Stderr)
	require.NotContains(t, got.Stderr, "counter")
	return got.Stdout
}

// table reads CSV strictly, and returns its columns by their distinct names.
func table(t *testing.T, text string) map[string][]string {
	t.Helper()
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	require.NoError(t, err, text)
	columns := map[string][]string{}
	for _, row := range rows[1:] {
		for i, name := range rows[0] {
			columns[name] = append(columns[name], row[i])
		}
	}
	require.Len(t, columns, len(rows[0]), "the names are distinct")
	return columns
}

func numbers(t *testing.T, cells []string) (values []int, sum int) {
	t.Helper()
	require.NotEmpty(t, cells)
	for _, cell := range cells {
		n, err := strconv.Atoi(cell)
		require.NoError(t, err)
		require.GreaterOrEqual(t, n, 0)
		values, sum = append(values, n), sum+n
	}
	return values, sum
}

// awaitRows keeps a worker until the file has n more lines.
func awaitRows(path string, n int) {
	lines := func() int { return strings.Count(string(must(os.ReadFile(path))), "\n") }
	for want := lines() + n; lines() < want; {
		testenv.Burn(time.Millisecond)
	}
}

// logged is printed for a root whose counters go to the file "log" as CSV.
func logged(t *testing.T, root func(*sched.Task), line string) map[string][]string {
	t.Helper()
	line += " --print-counter-format=csv-short --print-counter-destination=log"
	child := testenv.NewChild(t, mainOf(func(task *sched.Task) error { root(task); return nil }), strings.Fields(line)...)
	child.Dir = t.TempDir()
	got := child.Outcome(t)
	require.Zero(t, got.Status, got.Stderr)
	require.NotContains(t, got.Stderr, "counter")
	return table(t, string(must(os.ReadFile(filepath.Join(child.Dir, "log")))))
}

func TestResetsEveryMillisecondAddUpToAMillionTasks(t *testing.T) {
	many := overManyIntervals()
	for _, workers := range []int{1, 2, 8} {
		t.Run(fmt.Sprint(workers), func(t *testing.T) {
			columns := logged(t, func(task *sched.Task) {
				for i := range many - 1 {
					if task.Apply(nothing); i%(many/4) == 0 {
						awaitRows("log", 1)
					}
				}
			}, fmt.Sprint("--threads=", workers, " --print-counter-interval=1 --reset-counters --print-counter=tasks,", tasksTotal,
				" --print-counter=idle,/threads{locality#0/worker-thread#*}/idle-rate --print-counter=time,/threads", inTotal, "/time/overhead/*"))
			counts, sum := numbers(t, columns["tasks"])
			require.Equal(t, many, sum)
			require.Greater(t, len(counts), 3)
			delete(columns, "later")
			require.Len(t, columns, 1+workers+map[bool]int{true: 4, false: 3}[goruntime.CanSample()])
			for name, cells := range columns {
				if values, _ := numbers(t, cells); strings.HasPrefix(name, "idle") {
					require.LessOrEqual(t, slices.Max(values), 10_000)
				}
			}
		})
	}
}

func TestSamplesGoOnAfterTheRootHasReturned(t *testing.T) {
	columns := logged(t, func(task *sched.Task) {
		for range 10 { // each lasts for three samples of 10 ms
			task.Apply(func(*sched.Task) { awaitRows("log", 3) })
		}
	}, "--threads=1 --print-counter-interval=10ms --print-counter=tasks,"+tasksTotal+" --print-counter=queued,"+queuedTotal)
	tasks, _ := numbers(t, columns["tasks"])
	queued, _ := numbers(t, columns["queued"])
	require.GreaterOrEqual(t, len(tasks), 10)
	require.True(t, slices.IsSorted(tasks), tasks)
	require.Zero(t, tasks[0])
	require.Equal(t, 11, tasks[len(tasks)-1])
	require.Positive(t, slices.Max(queued))
	require.Zero(t, queued[len(queued)-1])
}

func TestCSVWithACommaInALocksName(t *testing.T) {
	testenv.SkipEmulated(t)
	const line = "--threads=2 --print-counter-format=csv --print-counter=" + tasksTotal +
		" --print-counter=/threads{locality#0/worker-thread#*}/idle-rate --print-counter=/locks" + inTotal + "/count/acquired@*"
	root := func(*sched.Task) {
		mu := lock.NewMutex(`cache, "hot"`)
		mu.Lock()
		defer mu.Unlock()
	}
	t.Run("at exit", func(t *testing.T) {
		columns := table(t, printed(t, root, line))
		require.Len(t, columns, 4)
		for name, cells := range columns {
			if strings.Contains(name, "@cache") {
				require.Equal(t, []string{"1"}, cells)
				return
			}
		}
		t.Fatal("no column for the lock in", columns)
	})
	t.Run("it appears after the header", func(t *testing.T) {
		later := table(t, printed(t, root, line+" --print-counter-interval=1"))["later"]
		require.Empty(t, later[0])
		require.Contains(t, later[len(later)-1], "@cache")
	})
}

func TestACommandLineOfHPX(t *testing.T) {
	testenv.SkipEmulated(t)
	out := printed(t, func(task *sched.Task) { tree(task, 2) }, "input --hpx:thr 2 --hpx:use-process-mask --hpx:print-counter-dest cout "+
		"--hpx:print-counter-format csv-short --hpx:print-counter-at startup --hpx:print-counter-reset fresh,"+tasksTotal+
		" --hpx:print-counter tasks,/threads{locality#0/pool#default/total}/count/cumulative")
	require.Equal(t, "tasks,fresh\n0,0\n7,7\n", out)
}

func TestCodePrintsUnderACaption(t *testing.T) {
	testenv.SkipEmulated(t)
	child := testenv.NewChild(t, func() {
		rt := must(sched.New())
		run(t, rt, func(task *sched.Task) { tree(task, 2) })
		require.NoError(t, rt.PrintCounters("first phase"))
		fmt.Println("between")
		run(t, rt, func(*sched.Task) { require.NoError(t, rt.PrintCounters("from a task")) })
		require.NoError(t, rt.Close())
		require.ErrorIs(t, rt.PrintCounters("late"), sched.ErrClosed)
	})
	child.Env = append(child.Env, "SPINDLE_PRINT_COUNTER_RESET="+tasksTotal)
	got := child.Outcome(t)
	require.Zero(t, got.Status, got.Stdout)
	require.Regexp(t, `^first phase\n/.*,1,.*,7\nbetween\nfrom a task\n/.*,2,.*,0\n/.*,3,.*,1\n$`, got.Stdout)
	require.NoError(t, open(t, 1).PrintCounters("nothing was asked for"))
}

func TestTwoRuntimesPrintToOneFile(t *testing.T) {
	path := filepath.Join(t.TempDir(), "log.csv")
	for variable, value := range map[string]string{"RESET": tasksTotal, "INTERVAL": "1", "FORMAT": "csv", "DESTINATION": path} {
		t.Setenv("SPINDLE_PRINT_COUNTER_"+variable, value)
	}
	first, second := open(t, 1), open(t, 2)
	end := begin(t, first, func(task *sched.Task) { tree(task, 9); awaitRows(path, 5) })
	run(t, second, func(task *sched.Task) { tree(task, 3); awaitRows(path, 5) })
	end()
	require.NoError(t, first.Close())
	require.NoError(t, second.Close())
	_, sum := numbers(t, table(t, string(must(os.ReadFile(path))))[tasksTotal])
	require.Equal(t, 1023+15, sum)
}

func TestAClosedPipeDoesNotEndTheWork(t *testing.T) {
	testenv.SkipEmulated(t)
	if runtime.GOOS == "windows" {
		t.Skip("needs SIGPIPE")
	}
	for name, both := range map[string]bool{"standard output": false, "standard error too": true} {
		t.Run(name, func(t *testing.T) {
			child := testenv.NewChild(t, mainOf(func(*sched.Task) error {
				if sched.Default().PrintCounters("") == nil {
					return nil
				}
				return os.WriteFile("worked", nil, 0o600)
			}), "--bind=none", "--print-counters", "--print-counter-interval=1")
			reader, writer, err := os.Pipe()
			require.NoError(t, err)
			defer writer.Close()
			require.NoError(t, reader.Close())
			if child.Dir, child.Stdout = t.TempDir(), writer; both {
				child.Stderr = writer
			}
			got := child.Outcome(t)
			require.Equal(t, 1, got.Status)
			require.FileExists(t, filepath.Join(child.Dir, "worked"))
			if !both {
				require.Regexp(t, `^spindle: cannot print the counters to standard output: broken pipe;.*\n$`, got.Stderr)
			}
		})
	}
}

func TestDerivedAndLateCountersThroughTheFlags(t *testing.T) {
	out := printed(t, func(task *sched.Task) {
		must(counters.NewCount("late", "", "Made after the flags were checked.")).Add(5)
		tree(task, 2)
	}, "--hpx:print-counter=/statistics{"+tasksTotal+"}/max@1 --hpx:print-counter=/arithmetics/add@"+tasksTotal+","+queuedTotal+
		" --hpx:print-counter=/user/late --hpx:print-counter-types")
	require.Regexp(t, `^/statistics.*,7,\[\],counter_type::aggregated\n"/arithmetics.*,7,\[\],counter_type::aggregated\n/user.*,5,.*\n$`, out)
}

// Each task outlasts the interval, so a print is due after each, however slow the
// machine is. Go's preemption alone would allow one for every five tasks or more.
func TestPrintsKeepTheirIntervalWhileEveryPIsBusy(t *testing.T) {
	const tasks = 90
	t.Setenv("GOMAXPROCS", "1")
	out := printed(t, func(task *sched.Task) {
		for range tasks {
			sched.Apply(task, func(*sched.Task, int) { testenv.Burn(1500 * time.Microsecond) }, 0)
		}
	}, "--threads=1 --print-counter-interval=1 --print-counter="+tasksTotal)
	require.Greater(t, strings.Count(out, "\n"), tasks/3)
}

func TestTheLastFiguresFromFilesAreFresh(t *testing.T) {
	const name, size = "/runtime/io/write_bytes_issued", 1 << 20
	write := func() {
		for range 20 { // more than are given new figures in a row
			counters.Read()
		}
		require.NoError(t, os.WriteFile(filepath.Join(t.TempDir(), "written"), make([]byte, size), 0o600))
	}
	if _, err := counters.Read().Value(name); err != nil {
		t.Skip(err)
	}
	write()
	rt := must(sched.New())
	write()
	require.NoError(t, rt.Close())
	require.InDelta(t, size, must(rt.Snapshot().Value(name)), size/2, "the second write, and not the first")
}
