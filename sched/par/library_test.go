package par_test

import (
	"context"
	"fmt"
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/sched/par"
)

// serve is a service whose requests use the package, and which has never heard of sched.
func serve(t *testing.T, step func() error) {
	t.Helper()
	var requests par.Group
	for _, use := range calls {
		requests.Go(func() error { return use(context.Background(), step) })
	}
	for name, use := range calls {
		assert.NoError(t, use(t.Context(), step), name)
	}
	assert.NoError(t, requests.Wait())
}

func withProcs(t *testing.T, test func(t *testing.T)) {
	t.Helper()
	for _, procs := range []int{1, 2, 4} {
		t.Run(fmt.Sprint(procs), func(t *testing.T) {
			defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(procs))
			test(t)
			assert.Equal(t, procs, runtime.GOMAXPROCS(0))
			testenv.AwaitNoLeaks(t, goleak.IgnoreAnyFunction("testing.tRunner"))
		})
	}
}

func TestALibrarysLoopLeavesNothingBehind(t *testing.T) {
	withProcs(t, func(t *testing.T) { serve(t, succeed) })
}

func TestALibrarysLoopLocksNoThreadAndHandlesNoSignal(t *testing.T) {
	withProcs(t, func(t *testing.T) {
		outcome := testenv.NewChild(t, func() { // other tests handle signals
			require.NoError(t, par.For(t.Context(), 4, func(int) {
				stacks := make([]byte, 1<<20)
				fmt.Printf("%s", stacks[:runtime.Stack(stacks, true)])
			}))
		}).Outcome(t)
		require.Contains(t, outcome.Stdout, "par.For")
		assert.NotContains(t, outcome.Stdout, "locked to thread")
		assert.NotContains(t, outcome.Stdout, "os/signal")
	})
}

func TestALibrarysLoopInASynctestBubble(t *testing.T) {
	withProcs(t, func(t *testing.T) {
		require.NoError(t, calls["For"](t.Context(), succeed)) // the runtime outside is not the bubble's
		synctest.Test(t, func(t *testing.T) {
			serve(t, succeed)

			start := time.Now()
			ctx, cancel := context.WithTimeout(t.Context(), 10*time.Second)
			defer cancel()
			err := par.TryFor(ctx, 100, func(ctx context.Context, _ int) error {
				<-ctx.Done()
				return ctx.Err()
			})
			assert.ErrorIs(t, err, context.DeadlineExceeded)
			assert.Equal(t, 10*time.Second, time.Since(start))
		})
		require.NoError(t, calls["For"](t.Context(), succeed))
	})
}
