package stress

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

// onlyAt returns a function that is true at its nth call alone.
func onlyAt(n int64) func() bool {
	var calls atomic.Int64
	return func() bool { return calls.Add(1) == n }
}

// firstFailure runs rounds until one fails. It must not get far past the damage.
func firstFailure(t *testing.T, tester *tester) error {
	t.Helper()
	defer func() { require.NoError(t, tester.close()) }()
	for seed := range uint64(20) {
		if err := tester.round(seed + 1); err != nil {
			require.Regexp(t, `\nreplay: GOARCH=\w+ go test.* -run TestReplay -seed \d+ -size 100$`, err.Error())
			return err
		}
	}
	return nil
}

// applyOnce breaks a single Apply of many.
func applyOnce(broken func(*sched.Task, func(*sched.Task))) func(*executor) {
	return func(e *executor) {
		now := onlyAt(20)
		e.apply = func(t *sched.Task, f func(*sched.Task)) {
			if now() {
				broken(t, f)
			} else {
				t.Apply(f)
			}
		}
	}
}

func TestTheCheckCatches(t *testing.T) {
	for name, tc := range map[string]struct {
		sabotage  func(*executor)
		complaint string
	}{
		"a lost task": {applyOnce(func(*sched.Task, func(*sched.Task)) {}), "was lost|ran 0 times"},
		"a doubled task": {
			applyOnce(func(t *sched.Task, f func(*sched.Task)) { t.Apply(f); t.Apply(f) }), "ran 2 times",
		},
		"a task too many in the counters": {func(e *executor) {
			e.apply = func(t *sched.Task, f func(*sched.Task)) { t.Apply(func(t *sched.Task) { t.Apply(f) }) }
		}, "tasks and forks were submitted"},
		"tasks dropped by a cancellation": {func(e *executor) {
			e.apply = func(t *sched.Task, f func(*sched.Task)) {
				t.Apply(func(t *sched.Task) {
					if t.Context().Err() == nil {
						f(t)
					}
				})
			}
		}, "was lost|ran 0 times"},
		"a swallowed panic": {func(e *executor) {
			e.join = func(t *sched.Task, a, b func(*sched.Task)) {
				defer func() { _ = recover() }()
				sched.Join(t, a, b)
			}
		}, "should have panicked"},
		"a forgotten failure": {func(e *executor) { e.fail = func(*sched.Task, error) {} }, "should have failed"},
		"a loop that is cut short": {func(e *executor) {
			e.loop = func(ctx context.Context, n int, body func(lo, hi int), _ ...par.Option) error {
				return par.Range(ctx, n-1, body)
			}
		}, "in the serial run"},
		"a counter that falls": {func(e *executor) {
			now, first := onlyAt(5), (*counters.Snapshot)(nil)
			e.snapshot = func(rt *sched.Runtime) *counters.Snapshot {
				if first == nil {
					first = rt.Snapshot()
				}
				if now() {
					return first
				}
				return rt.Snapshot()
			}
		}, "fell from"},
	} {
		t.Run(name, func(t *testing.T) {
			tester := newTester(100)
			tc.sabotage(&tester.executor)
			err := firstFailure(t, tester)
			require.Error(t, err)
			require.Regexp(t, tc.complaint, err.Error())
		})
	}
}

func TestTheWatchdogCatchesAHang(t *testing.T) {
	tester := newTester(100)
	expired, release := make(chan time.Time, 1), make(chan struct{})
	tester.watchdog = func() <-chan time.Time { return expired }
	var stuck sync.WaitGroup
	applyOnce(func(t *sched.Task, f func(*sched.Task)) {
		stuck.Add(1)
		t.Apply(func(t *sched.Task) {
			defer stuck.Done()
			expired <- time.Now()
			<-release
			f(t)
		})
	})(&tester.executor)
	err := firstFailure(t, tester)
	close(release)
	stuck.Wait()
	require.ErrorContains(t, err, "hung")
	require.ErrorContains(t, err, "sabotage_test.go", "the dump shows the task")
	require.ErrorContains(t, err, "/count/cumulative")
}

func TestRowsThatDoNotAddUpAreCaught(t *testing.T) {
	const worker = "/threads{locality#0/pool#default/worker-thread#0}"
	require.ErrorContains(t, checkSums(map[string]int64{worker + "/count/inlined": 2, "/threads" + total + "/count/inlined": 3}), "its parts")
	require.ErrorContains(t, checkSums(map[string]int64{worker + "/time/overall": 2, worker + "/time/cumulative": 1}), "do not add up")
}
