package sched_test

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

func poolOf(t testing.TB, rt *sched.Runtime, name string) *sched.Runtime {
	t.Helper()
	pool, err := rt.Pool(name)
	require.NoError(t, err)
	return pool
}

func ofPool(t testing.TB, s *counters.Snapshot, pool, counter string) int64 {
	t.Helper()
	return testenv.Value(t, s, "/threads{locality#0/pool#"+pool+"/total}/"+counter)
}

func TestWorkStaysInItsPoolAndIsCountedThere(t *testing.T) {
	before := counters.Read()
	rt := open(t, 1, sched.Pool("io", sched.Workers(2)), sched.Pool("slow-path"))
	io, slow := poolOf(t, rt, "io"), poolOf(t, rt, "slow-path")
	require.Same(t, rt, poolOf(t, io, "default"))
	run(t, rt, func(task *sched.Task) {
		tree(task, 2)
		assert.NoError(t, io.Run(task.Context(), func(inner *sched.Task) error {
			assert.Equal(t, -1, task.Worker())
			tree(inner, 3)
			return nil
		}))
		assert.NoError(t, par.For(sched.WithRuntime(task.Context(), slow), 100, func(int) { assert.Equal(t, -1, task.Worker()) }))
	})
	require.NoError(t, io.Apply(nothing))
	require.NoError(t, rt.Close())
	for _, s := range []*counters.Snapshot{rt.Snapshot(), io.Snapshot(), counters.Read().Since(before)} {
		assert.EqualValues(t, 7, ofPool(t, s, "default", "count/cumulative"))
		assert.EqualValues(t, 16, ofPool(t, s, "io", "count/cumulative"))
		assert.Positive(t, ofPool(t, s, "slow-path", "count/cumulative"))
	}
	s := rt.Snapshot()
	for _, counter := range []string{"count/cumulative", "time/overall", "time/cumulative"} {
		assert.Equal(t, total(t, s, counter), ofPool(t, s, "default", counter)+ofPool(t, s, "io", counter)+ofPool(t, s, "slow-path", counter))
	}
	assert.EqualValues(t, 4, testenv.Value(t, s, "/scheduler/count/workers"))
}

func TestAPoolTakesItsKeysAsSettings(t *testing.T) {
	rt := open(t, 1, sched.Pool("io", sched.Setting("threads", "3"), sched.Setting("bind-to", "core"), sched.Setting("idle", "sleep")))
	assert.EqualValues(t, 4, testenv.Value(t, rt.Snapshot(), "/scheduler/count/workers"))
}

func TestABusyPoolHoldsUpNoOther(t *testing.T) {
	rt := open(t, 1, sched.Pool("io"))
	defer occupy(t, rt, 1)()
	run(t, poolOf(t, rt, "io"), nothing)
}

func TestPoolsOfTwoRuntimesHaveDifferentNames(t *testing.T) {
	first, second := open(t, 1, sched.Pool("io")), open(t, 1, sched.Pool("io"))
	run(t, poolOf(t, second, "io"), nothing)
	assert.Zero(t, ofPool(t, first.Snapshot(), "io", "count/cumulative"))
	assert.EqualValues(t, 1, ofPool(t, second.Snapshot(), "runtime-2.io", "count/cumulative"))
	assert.Zero(t, ofPool(t, open(t, 1).Snapshot(), "runtime-3", "count/cumulative"))
}

// Each task hands the next to a random pool, in one of the ways that there are.
func TestCloseDrainsPoolsThatHandEachOtherWork(t *testing.T) {
	const chains, hops = 4, 60
	for seed := range uint64(5) {
		rt := open(t, 1, sched.Pool("a", sched.Workers(2)), sched.Pool("b", sched.MaxPending(1)))
		pools := []*sched.Runtime{rt, poolOf(t, rt, "a"), poolOf(t, rt, "b")}
		var ran atomic.Int64
		var closing lock.Event
		var hop func(r *rand.Rand, left int) func(*sched.Task)
		hop = func(r *rand.Rand, left int) func(*sched.Task) {
			return func(task *sched.Task) {
				ctx := task.Context()
				if assert.NoError(t, closing.Wait(ctx)); ran.Add(1) > 0 && left == 1 {
					return
				}
				to, next := pools[r.IntN(len(pools))], hop(r, left-1)
				runNext := func() error { return to.Run(ctx, func(task *sched.Task) error { next(task); return nil }) }
				switch r.IntN(4) {
				case 0:
					assert.NoError(t, runNext())
				case 1:
					assert.NoError(t, sched.Blocking(ctx, func() error { return to.Submit(ctx, next) }))
				case 2:
					done := make(chan error)
					go func() { done <- runNext() }()
					assert.NoError(t, sched.Blocking(ctx, func() error { return <-done }))
				default:
					assert.NoError(t, to.Submit(ctx, next))
				}
			}
		}
		for chain := range uint64(chains) {
			require.NoError(t, pools[1].Apply(hop(rand.New(rand.NewPCG(seed, chain)), hops)))
		}
		closed := make(chan error)
		go func() { closed <- rt.Close() }()
		testenv.Await(t, "Close has begun", func() bool { return errors.Is(pools[1].Apply(nothing), sched.ErrClosed) })
		closing.Set()
		require.NoError(t, <-closed)
		require.EqualValues(t, chains*hops, ran.Load())
		for _, pool := range pools {
			require.ErrorIs(t, pool.Apply(nothing), sched.ErrClosed)
		}
	}
}

func TestAPoolClosesAndFailsWithItsRuntime(t *testing.T) {
	rt := open(t, 1, sched.Pool("io"))
	io := poolOf(t, rt, "io")
	require.ErrorContains(t, io.Close(), "named pool")
	require.ErrorContains(t, io.CloseContext(t.Context()), "named pool")
	run(t, io, func(*sched.Task) { assert.ErrorContains(t, rt.Close(), "own tasks") })
	require.NoError(t, io.Apply(func(task *sched.Task) {
		assert.Error(t, new(lock.Event).Wait(task.Context()))
		task.Fail(errOwn)
	}))
	awaitSuspended(t, rt, 1)
	require.Contains(t, rt.Waits(), "pool_test.go")
	over, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, rt.CloseContext(over), context.Canceled)
	require.ErrorIs(t, rt.Close(), errOwn)
}

func TestPoolsWorkInABubble(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		rt, err := sched.New(sched.Workers(1), sched.Pool("io"))
		require.NoError(t, err)
		run(t, poolOf(t, rt, "io"), func(task *sched.Task) { assert.NoError(t, sched.Sleep(task.Context(), time.Hour)) })
		require.NoError(t, rt.Close())
	})
}

func TestBadPoolsAreRefused(t *testing.T) {
	var crowd []sched.Option
	for i := range 65 {
		crowd = append(crowd, sched.Pool(fmt.Sprint("p", i)))
	}
	for want, opts := range map[string][]sched.Option{
		"declared twice":           {sched.Pool("io"), sched.Pool("io")},
		"the limit is 64":          crowd,
		"is given Pools":           {sched.Pool("io", sched.Pool("inner"))},
		"is given StuckAfter":      {sched.Pool("io", sched.StuckAfter(time.Second))},
		"is given clock":           {sched.Pool("io", sched.Setting("clock", "auto"))},
		"workers; give a whole":    {sched.Pool("io", sched.Workers(0))},
		"the allowed CPUs are":     {sched.Pool("io", sched.Bind("8191"))},
		"pool io: no worker may":   {sched.Pool("io", sched.Classes(sched.Class{Name: "c", Workers: []int{1}}))},
		"kept for a runtime's own": {sched.Pool("runtime-2")},
	} {
		_, err := sched.New(opts...)
		assert.ErrorContains(t, err, want)
	}
	for _, name := range []string{"", "default", "*", "a/b", "a}", "a,b", "a.b", "a b", "io\n", "\x1b[2J", "=1+1", "-x", "é", "\xff", strings.Repeat("a", 65)} {
		_, err := sched.New(sched.Pool(name))
		require.ErrorContains(t, err, "option Pool", name)
		assert.NotRegexp(t, "[\x00-\x1f]", err.Error())
	}
	_, err := open(t, 1, sched.Pool("disk")).Pool("disc")
	assert.ErrorContains(t, err, "the nearest is disk")
}

func TestMainReportsOnEveryPoolAsTheFileHasAdjustedIt(t *testing.T) {
	folder := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(folder, "spindle.toml"), []byte("[pool.io]\nthreads = 3\n"), 0o600))
	child := testenv.NewChild(t, func() {
		sched.Main(func(task *sched.Task) error {
			return poolOf(t, sched.Default(), "io").Run(task.Context(), func(task *sched.Task) error { tree(task, 2); return nil })
		}, sched.Pool("io", sched.Workers(1)))
	}, "--config=spindle.toml", "--threads=1", "--bind=none", "--print-bind", "--print-config", "--print-counters", "--explain", "--timeline=t.json")
	child.Dir = folder
	got := child.Outcome(t)
	require.Zero(t, got.Status, got.Stderr)
	for _, want := range []string{
		`pool#default/worker-thread#0: unpinned`, `pool#io/worker-thread#2: unpinned: the binding is none`, `\[pool.io\]\nthreads = 3`,
		`pool#io/worker-thread#2}/count/cumulative,`, `pool#io/total}/count/cumulative,.*,7\n`, `pool#default/total}/count/cumulative,.*,1\n`,
		`total/total}/count/cumulative,.*,8\n`, `Where the time went: 4 workers`, `pool#io spent .* in tasks`,
	} {
		assert.Regexp(t, want, got.Stdout+got.Stderr)
	}
	assert.FileExists(t, filepath.Join(folder, "t.json"))
	assert.FileExists(t, filepath.Join(folder, "t.io.json"))
}

func TestABadCPUInTheFileIsBlamedOnItsLine(t *testing.T) {
	file := filepath.Join(t.TempDir(), "spindle.toml")
	require.NoError(t, os.WriteFile(file, []byte("[pool.io]\nbind = \"8191\"\n"), 0o600))
	_, err := sched.New(sched.Pool("io"), sched.Setting("config", file))
	require.Regexp(t, `spindle.toml:2: .*CPU 8191 is outside the process's mask; the allowed CPUs are`, err)
}

func TestACycleAcrossPoolsIsReportedOnce(t *testing.T) {
	child := testenv.NewChild(t, func() {
		time.AfterFunc(testenv.Patience, func() { os.Exit(3) })
		sched.Main(func(task *sched.Task) error {
			m := lock.NewMutex("m")
			m.Lock()
			return poolOf(t, sched.Default(), "io").Run(task.Context(), func(*sched.Task) error { m.Lock(); return nil })
		}, sched.Pool("io"))
	}, "--stuck-after="+stuckSoon.String())
	child.AwaitStderr(t, stuckNotice)
	time.Sleep(10 * stuckSoon) // the time for a second report, which must not come
	require.NoError(t, child.Process.Kill())
	got := child.Outcome(t).Stderr
	require.Contains(t, got, "A cycle of 2 tasks")
	require.NotContains(t, got, "another runtime")
	require.Equal(t, 1, strings.Count(got, stuckNotice), got)
}

func TestAFileAdjustsAPoolsClasses(t *testing.T) {
	path := filepath.Join(t.TempDir(), "spindle.toml")
	require.NoError(t, os.WriteFile(path, []byte("[class.disk]\nmax-concurrent = 2\n"), 0o600))
	t.Setenv("SPINDLE_CONFIG", path)
	disk := sched.Classes(sched.Class{Name: "disk"})
	rt := open(t, 1, sched.Pool("io", sched.Workers(3), disk))
	require.EqualValues(t, 2, testenv.Value(t, rt.Snapshot(), "/classes{locality#0/pool#io/total}/count/limit@disk"))
	require.ErrorContains(t, rt.Submit(sched.WithClass(t.Context(), "disk"), nothing), `no class "disk"`)

	for _, opts := range [][]sched.Option{{disk, sched.Pool("io", disk)}, {sched.Pool("io", disk), disk}} {
		_, err := sched.New(opts...)
		require.ErrorContains(t, err, "declared twice")
	}
}
