package rma

import (
	"context"
	"errors"
	"fmt"
	"math/bits"
	"os"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/sched/cluster"
	"github.com/spindle/spindle/sched/cluster/internal/jobtest"
)

func log2(n int) int { return bits.Len(uint(n - 1)) }

// A pattern is something that every locality does once, with its row in docs/cluster.md.
type pattern struct {
	name, formula string
	total         func(n int) int
	run           func(context.Context, *Window[int32], *Epoch[int32]) error // the epoch does not check
}

var patterns = []pattern{
	{"`LockAll`, `Unlock`", "4N(N−1)", func(n int) int { return 4 * n * (n - 1) },
		func(ctx context.Context, w *Window[int32], _ *Epoch[int32]) error {
			e, err := w.LockAll(ctx, Shared)
			if err != nil {
				return err
			}
			return e.Unlock(ctx)
		}},
	{"`CollectiveLockAll`, `CollectiveUnlockAll`", "4(N−1)", func(n int) int { return 4 * (n - 1) },
		func(ctx context.Context, w *Window[int32], _ *Epoch[int32]) error {
			e, err := w.CollectiveLockAll(ctx)
			if err != nil {
				return err
			}
			return e.CollectiveUnlockAll(ctx)
		}},
	{"`Lock` of a neighbour, write, `Unlock`", "4N", func(n int) int { return 4 * n },
		func(ctx context.Context, w *Window[int32], _ *Epoch[int32]) error {
			e, err := w.Lock(ctx, (w.rank+1)%w.size, Exclusive)
			if err != nil {
				return err
			}
			return errors.Join(write(e, 1), e.Unlock(ctx))
		}},
	{"write to 2, `FlushAll`", "4N", func(n int) int { return 4 * n },
		func(ctx context.Context, _ *Window[int32], e *Epoch[int32]) error {
			return errors.Join(write(e, 2), e.FlushAll(ctx))
		}},
	{"write to 2, `CollectiveFlushAll`", "4N + 2(N−1)", func(n int) int { return 4*n + 2*(n-1) },
		func(ctx context.Context, _ *Window[int32], e *Epoch[int32]) error {
			return errors.Join(write(e, 2), e.CollectiveFlushAll(ctx))
		}},
	{"write to L + 1, `CollectiveFlushAll`", "N(L+1) + 4(N−1)", func(n int) int { return n*(log2(n)+1) + 4*(n-1) },
		func(ctx context.Context, _ *Window[int32], e *Epoch[int32]) error {
			return errors.Join(write(e, log2(e.size)+1), e.CollectiveFlushAll(ctx))
		}},
	{"write to all, `FlushAll`", "2N(N−1)", func(n int) int { return 2 * n * (n - 1) },
		func(ctx context.Context, _ *Window[int32], e *Epoch[int32]) error {
			return errors.Join(write(e, e.size), e.FlushAll(ctx))
		}},
	{"write to all, `CollectiveFlushAll`", "N(N−1) + 4(N−1)", func(n int) int { return n*(n-1) + 4*(n-1) },
		func(ctx context.Context, _ *Window[int32], e *Epoch[int32]) error {
			return errors.Join(write(e, e.size), e.CollectiveFlushAll(ctx))
		}},
}

// write adds to the next so many localities.
func write(e *Epoch[int32], targets int) (err error) {
	for distance := 1; distance <= targets; distance++ {
		err = errors.Join(err, e.Accumulate((e.rank+distance)%e.size, 0, Sum, 1))
	}
	return err
}

// countMessages is a collective for at least 4 localities. It fails if a count is not its formula's.
func countMessages(ctx context.Context) (costs []jobtest.Cost, err error) {
	w, err := NewWindow(ctx, "counted", make([]int32, 1))
	if err != nil {
		return nil, err
	}
	e, err := w.LockAll(ctx, NoCheck)
	if err != nil {
		return nil, err
	}
	for _, p := range patterns {
		cost, err := jobtest.Count(ctx, func() error { return p.run(ctx, w, e) })
		if want := p.total(cluster.Size(ctx)); err == nil && cost.Total != want {
			err = fmt.Errorf("%s took %d messages, where %s is %d", p.name, cost.Total, p.formula, want)
		}
		if err != nil {
			return nil, err
		}
		costs = append(costs, cost)
	}
	return costs, errors.Join(e.Unlock(ctx), w.Free(ctx))
}

func TestPlainLockAllIsQuadraticAndTheCollectiveIsLinear(t *testing.T) {
	for _, n := range []int{4, 7, 32} {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			if n > 16 && testenv.Slow() {
				t.Skip("the counts are the same in a plain build")
			}
			var costs []jobtest.Cost
			jobtest.NewSPMD(t, n).Do(t, func(ctx context.Context, rank int) error {
				mine, err := countMessages(ctx)
				if rank == 0 {
					costs = mine
				}
				return err
			})
			plain, together := costs[0], costs[1]
			t.Logf("plain %+v, collective %+v", plain, together)
			require.GreaterOrEqual(t, plain.Total, 3*n*n)
			require.LessOrEqual(t, together.Total, 2*n*log2(n), "N log N for the lock, and as much for the unlock")
			require.Equal(t, []int{4 * (n - 1), 2 * log2(n)}, []int{plain.Busiest, together.Busiest})
		})
	}
}

func TestTheCostModelOfTheManualIsTheOneCounted(t *testing.T) {
	page, err := os.ReadFile("../../../docs/cluster.md")
	require.NoError(t, err)
	for _, p := range patterns {
		require.Contains(t, string(page), fmt.Sprintf("| %s | %s |", p.name, p.formula))
	}
}
