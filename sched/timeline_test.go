package sched_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"runtime"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
)

type traceEvent struct {
	Ph, Cat, Name string
	Tid           int
	TS, Dur       float64
	Args          map[string]any
}

func readTimeline(t *testing.T, path string) (events []traceEvent, titles map[string]bool) {
	t.Helper()
	text, err := os.ReadFile(path)
	require.NoError(t, err)
	var file struct{ TraceEvents []traceEvent }
	require.NoError(t, json.Unmarshal(text, &file))
	titles = map[string]bool{}
	for _, e := range file.TraceEvents {
		titles[e.Name] = true
	}
	return file.TraceEvents, titles
}

func TestTimelineAddsUpToTheCounters(t *testing.T) {
	path := filepath.Join(t.TempDir(), "trace.json")
	t.Setenv("SPINDLE_TIMELINE", path)
	rt, err := sched.New(sched.Workers(2), sched.Bind(sched.BindNone))
	require.NoError(t, err)
	var mu lock.Mutex
	mu.SetName("gate")
	require.NoError(t, rt.Run(t.Context(), func(root *sched.Task) error {
		for range 2000 {
			root.Apply(func(task *sched.Task) {
				_, _ = sched.Async(task, func(*sched.Task) (int, error) { return 1, nil }).Get(task.Context())
			})
		}
		return nil
	}))
	require.NoError(t, rt.Run(t.Context(), func(root *sched.Task) error {
		mu.Lock()
		defer mu.Unlock()
		root.Named("late").Apply(func(*sched.Task) {
			mu.Lock()
			defer mu.Unlock()
		})
		for suspended := 0.0; suspended == 0; time.Sleep(time.Millisecond) { // another worker must steal it
			suspended, _ = rt.Snapshot().Value("/threads/count/instantaneous/suspended")
		}
		return nil
	}))
	require.NoError(t, rt.Close())

	events, titles := readTimeline(t, path)
	for _, title := range []string{"late", "steal", "suspended on lock gate", "scheduling", "spinning"} {
		require.True(t, titles[title], title)
	}
	ends, sums := map[int]int64{}, map[int]map[string]int64{1: {}, 2: {}}
	for _, e := range events {
		from, length := int64(math.Round(e.TS*1000)), int64(math.Round(e.Dur*1000))
		if e.Ph == "X" {
			require.GreaterOrEqual(t, from, ends[e.Tid])
			ends[e.Tid] = from + length
		}
		e.Args = mapWith(e.Args, "length", float64(length))
		for name, value := range e.Args {
			n, _ := value.(float64)
			if e.Tid == 1 || e.Tid == 2 {
				sums[e.Tid][name] += int64(n)
			}
		}
	}
	final := rt.Snapshot()
	require.Len(t, ends, 2)
	for thread, sum := range sums {
		worker := func(counter string) int64 { return testenv.Value(t, final, ofWorker(thread-1, counter)) }
		require.Equal(t, worker("time/overall")-worker("time/overhead/scheduling")-worker("time/spinning")-worker("time/parked"),
			sum["task_ns"]+sum["blocked_ns"]+sum["detached_ns"])
		for counter, got := range map[string]int64{
			"time/overall":             sum["length"],
			"time/overhead/scheduling": sum["scheduling_ns"],
			"time/overhead/locks":      sum["lock_spinning_ns"] + sum["lock_asleep_ns"],
			"time/overhead/no-work":    sum["spinning_ns"] + sum["asleep_ns"],
			"time/spinning":            sum["spinning_ns"] + sum["lock_spinning_ns"],
			"count/cumulative":         sum["finished"],
			"count/stolen-to-pending":  sum["stolen"],
		} {
			name := fmt.Sprintf("/threads{locality#0/worker-thread#%d}/%s", thread-1, counter)
			require.Equal(t, testenv.Value(t, final, name), got, name)
		}
	}
}

func mapWith(m map[string]any, key string, value float64) map[string]any {
	if m == nil {
		m = map[string]any{}
	}
	m[key] = value
	return m
}

func TestTimelineIsWrittenHoweverMainEnds(t *testing.T) {
	testenv.SkipEmulated(t)
	for ending, status := range map[string]int{"error": 1, "panic": 2, "signal": 130, "nowhere": 2} {
		t.Run(ending, func(t *testing.T) {
			if ending == "signal" && runtime.GOOS == "windows" {
				t.Skip("Windows cannot send an interrupt")
			}
			path := filepath.Join(t.TempDir(), "trace.json")
			if ending == "nowhere" {
				path = filepath.Join(path, "trace.json")
			}
			child := testenv.NewChild(t, func() {
				os.Args = append(os.Args, "--timeline="+os.Getenv("PARENTS_PATH"))
				sched.Main(func(root *sched.Task) error {
					fmt.Fprintln(os.Stderr, "working")
					switch ending {
					case "panic":
						panic("planted")
					case "signal":
						<-root.Context().Done()
						return context.Cause(root.Context())
					}
					return errors.New("planted")
				})
			})
			child.Env = append(child.Env, "PARENTS_PATH="+path)
			if ending == "signal" {
				child.AwaitStderr(t, "working")
				require.NoError(t, child.Process.Signal(os.Interrupt))
			}
			outcome := child.Outcome(t)
			require.Equal(t, status, outcome.Status, outcome.Stderr)
			if ending == "nowhere" {
				require.Contains(t, outcome.Stderr, "cannot write the timeline")
				require.NotContains(t, outcome.Stderr, "working")
				return
			}
			_, titles := readTimeline(t, path)
			require.True(t, titles["task"])
		})
	}
}
