package rma

import (
	"context"
	"errors"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/cluster"
	"github.com/spindle/spindle/sched/cluster/internal/jobtest"
)

var (
	errGaveUp = cluster.DeclareError(errors.New("it gave up"))

	// Messages order the root and its actions, but the race detector sees only this.
	scriptMu  sync.Mutex
	script    func(ctx context.Context, rank int) error
	runScript = cluster.NewAction("run the script", func(t *sched.Task, _ struct{}) (struct{}, error) {
		defer func() { _ = currentScript() }()
		return struct{}{}, currentScript()(t.Context(), cluster.Here(t.Context()))
	})
)

func currentScript() func(context.Context, int) error {
	scriptMu.Lock()
	defer scriptMu.Unlock()
	return script
}

// asProgram runs root on locality 0, with a function that runs its argument under Everywhere.
func asProgram(t *testing.T, job jobtest.SPMD, root func(everywhere func(func(context.Context, int) error) error)) {
	job.Do(t, func(ctx context.Context, _ int) error {
		rt, err := sched.New(sched.Workers(1), sched.Bind(sched.BindNone))
		if err != nil {
			return err
		}
		return errors.Join(cluster.Run(sched.WithRuntime(ctx, rt), nil, func(task *sched.Task) error {
			root(func(f func(context.Context, int) error) error {
				scriptMu.Lock()
				script = f
				scriptMu.Unlock()
				defer func() { _ = currentScript() }()
				return errorOf(runScript.Everywhere(task.Context(), struct{}{}))
			})
			return nil
		}), rt.Close())
	})
}

func TestAnActionThatSkipsACollectiveLeavesAnOlderWindowInStep(t *testing.T) {
	job, windows := jobtest.NewSPMD(t, 4), make([]*Window[int], 4)
	lockAndUnlock := func(ctx context.Context, rank int) error {
		e, err := windows[rank].CollectiveLockAll(ctx)
		if err != nil {
			return err
		}
		return e.CollectiveUnlockAll(ctx)
	}
	free := func(ctx context.Context, rank int) error { return windows[rank].Free(ctx) }
	asProgram(t, job, func(everywhere func(func(context.Context, int) error) error) {
		assert.NoError(t, everywhere(func(ctx context.Context, rank int) (err error) {
			windows[rank], err = NewWindow(ctx, t.Name(), make([]int, 1))
			return err
		}))
		for skipper := range job {
			for returns, want := range map[error]error{nil: cluster.ErrMismatch, errGaveUp: errGaveUp} {
				for _, call := range []func(context.Context, int) error{lockAndUnlock, free} {
					assert.ErrorIs(t, everywhere(func(ctx context.Context, rank int) error {
						if rank == skipper {
							return returns
						}
						return call(ctx, rank)
					}), want)
					assert.NoError(t, everywhere(lockAndUnlock))
				}
			}
		}
		assert.NoError(t, everywhere(free))
	})
}

func TestAFailedEverywhereFreesItsWindows(t *testing.T) {
	job, windows := jobtest.NewSPMD(t, 3), make([]*Window[int], 3)
	asProgram(t, job, func(everywhere func(func(context.Context, int) error) error) {
		assert.ErrorIs(t, everywhere(func(ctx context.Context, rank int) (err error) {
			if windows[rank], err = NewWindow(ctx, t.Name(), make([]int, 1)); err != nil {
				return err
			}
			e, err := windows[rank].CollectiveLockAll(ctx)
			switch {
			case err != nil:
				return err
			case rank == 1:
				return errGaveUp
			}
			return e.CollectiveUnlockAll(ctx)
		}), errGaveUp)
		for rank, w := range windows {
			testenv.Await(t, "the window's end", func() bool {
				w.host.mu.Lock()
				defer w.host.mu.Unlock()
				return len(w.host.parts) == 0
			})
			assert.ErrorIs(t, errorOf(w.Lock(job[rank], rank, Shared)), ErrFreed)
			assert.False(t, w.gauge.timed, "its hold has ended")
		}
	})
}
