package rma

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/cluster"
	"github.com/spindle/spindle/sched/cluster/internal/collective"
	"github.com/spindle/spindle/sched/cluster/internal/jobtest"
)

func TestLocksAreServedInOrderOfArrival(t *testing.T) {
	r := newRig[int](t, 1, 1, 1)
	ctx := t.Context()
	a, b := r.lock(0, 1, Shared), r.lock(1, 1, Shared)
	var waiters []*later[int]
	for i, mode := range []Mode{Exclusive, Shared, Shared, Exclusive} {
		waiters = append(waiters, r.beginLock(i%3, 1, mode))
		r.awaitQueue(1, 2, i+1)
	}
	require.NoError(t, r.lock(2, 1, NoCheck).Unlock(ctx))
	require.NoError(t, a.Unlock(ctx))
	r.awaitQueue(1, 1, 4)
	require.NoError(t, b.Unlock(ctx))
	r.awaitQueue(1, 1, 3)
	require.NoError(t, waiters[0].get(t).Unlock(ctx))
	r.awaitQueue(1, 2, 1)
	require.NoError(t, errors.Join(waiters[1].get(t).Unlock(ctx), waiters[2].get(t).Unlock(ctx), waiters[3].get(t).Unlock(ctx)))
	r.awaitQueue(1, 0, 0)
}

func TestACancelledWaiterLeavesNothingLocked(t *testing.T) {
	r := newRig[int](t, 1, 1, 1)
	reader := r.lock(2, 1, Shared)
	ctx, cancel := context.WithCancel(r.SPMD[0])
	writer := begin(func() (*Epoch[int], error) { return r.windows[0].LockAll(ctx, Exclusive) })
	r.awaitQueue(1, 1, 1)
	behind := r.beginLock(2, 1, Shared)
	r.awaitQueue(1, 1, 2)
	cancel()
	require.ErrorIs(t, writer.failure(), context.Canceled)
	require.NoError(t, behind.get(t).Unlock(t.Context()))

	require.NoError(t, reader.Put(1, 0, 7))
	_ = reader.Unlock(ctx) // the reply may or may not beat the context
	for rank := range r.SPMD {
		r.awaitQueue(rank, 0, 0)
	}
	require.Equal(t, []int{7}, r.peek(1))
}

func TestLockAllHoldsNothingAboveTheLockThatItWaitsFor(t *testing.T) {
	r := newRig[int](t, 1, 1, 1, 1)
	low := r.lock(3, 1, Exclusive)
	all := begin(func() (*Epoch[int], error) { return r.windows[0].LockAll(r.SPMD[0], Shared) })
	r.awaitQueue(1, 1, 1)
	high := r.lock(3, 2, Exclusive)
	require.NoError(t, low.Unlock(t.Context()))
	r.awaitQueue(2, 1, 1)
	require.NoError(t, high.Unlock(t.Context()))
	e := all.get(t)
	for rank := range r.SPMD {
		r.awaitQueue(rank, 1, 0)
	}
	require.NoError(t, e.Unlock(t.Context()))
}

func TestACollectiveEpochKeepsOutExclusiveOnes(t *testing.T) {
	r := newRig[int](t, 1, 1, 1)
	epochs := r.lockTogether()
	require.NoError(t, r.lock(0, 2, Shared).Unlock(t.Context()))
	writer := r.beginLock(0, 2, Exclusive)
	r.awaitQueue(2, 1, 1)
	require.NoError(t, epochs[1].Put(2, 0, 7))
	r.unlockTogether(epochs)
	e, got := writer.get(t), []int{0}
	require.NoError(t, errors.Join(e.Get(2, 0, got), e.Unlock(t.Context())))
	require.Equal(t, []int{7}, got)
}

func TestCollectiveLockAllWaitsForExclusiveEpochs(t *testing.T) {
	r := newRig[int](t, 1, 1, 1, 1)
	low := r.lock(0, 1, Exclusive)
	all := []*later[int]{r.beginTogether(0), r.beginTogether(1), r.beginTogether(2), r.beginTogether(3)}
	r.awaitQueue(1, 1, 1)
	high := r.lock(0, 3, Exclusive)
	require.NoError(t, low.Unlock(t.Context()))
	r.awaitQueue(3, 1, 1)
	for _, l := range all {
		select {
		case <-l.done:
			t.Fatal("a collective epoch began beside an exclusive one")
		default:
		}
	}
	require.NoError(t, high.Unlock(t.Context()))
	epochs := []*Epoch[int]{all[0].get(t), all[1].get(t), all[2].get(t), all[3].get(t)}
	for rank := range r.SPMD {
		r.awaitQueue(rank, 1, 0)
	}
	r.unlockTogether(epochs)
}

func TestALatecomerToCollectiveLockAllCanStillLockExclusively(t *testing.T) {
	r := newRig[int](t, 1, 1, 1)
	early := []*later[int]{r.beginTogether(0), r.beginTogether(1)}
	r.awaitQueue(0, 1, 0)
	r.awaitQueue(1, 1, 0)
	for _, target := range []int{1, 0, 1} {
		require.NoError(t, r.lock(2, target, Exclusive).Unlock(t.Context()))
	}
	r.unlockTogether([]*Epoch[int]{2: r.beginTogether(2).get(t), 0: early[0].get(t), 1: early[1].get(t)})
}

func TestAMismatchIsFoundBehindAContendedCollectiveLockAll(t *testing.T) {
	r := newRig[int](t, 1, 1, 1)
	defer r.lock(0, 1, Exclusive).Unlock(t.Context()) //nolint:errcheck // the test is over
	rounds := collective.Layer.From(r.SPMD[0]).Figures().Rounds
	early := []*later[int]{r.beginTogether(0), r.beginTogether(1)}
	testenv.Await(t, "the second try", func() bool { return collective.Layer.From(r.SPMD[0]).Figures().Rounds == rounds+2 })
	for _, err := range []error{r.windows[2].Free(r.SPMD[2]), early[0].failure(), early[1].failure()} {
		require.ErrorIs(t, err, cluster.ErrMismatch)
	}
}

func TestCancellingOneCollectiveLockAllEndsTheWaitOfAll(t *testing.T) {
	r := newRig[int](t, 1, 1, 1)
	writer := r.lock(0, 1, Exclusive)
	ctx, cancel := context.WithCancel(r.SPMD[2])
	all := []*later[int]{r.beginTogether(0), r.beginTogether(1), begin(func() (*Epoch[int], error) { return r.windows[2].CollectiveLockAll(ctx) })}
	r.awaitQueue(1, 1, 1)
	cancel()
	for _, l := range all {
		require.ErrorIs(t, l.failure(), context.Canceled)
	}
	r.awaitQueue(0, 0, 0)
	r.awaitQueue(1, 1, 0)
	require.NoError(t, writer.Unlock(t.Context()))
	r.unlockTogether(r.lockTogether())
}

func TestCollectivesOfDifferentWindowsDoNotMatch(t *testing.T) {
	job := jobtest.NewSPMD(t, 2)
	a, b := rigOn[int](t, job, 1, 1), rigOn[int](t, job, 1, 1) // of one name
	a0 := a.beginTogether(0)
	require.ErrorIs(t, b.beginTogether(1).failure(), cluster.ErrMismatch)
	require.ErrorIs(t, a0.failure(), cluster.ErrMismatch)
	a0 = a.beginTogether(0)
	require.ErrorIs(t, cluster.Barrier(job[1]), cluster.ErrMismatch)
	require.ErrorIs(t, a0.failure(), cluster.ErrMismatch)
	a.unlockTogether(a.lockTogether())
	require.NoError(t, b.lock(0, 1, Exclusive).Unlock(t.Context()))
}

func TestACollectiveEpochOutlastsAFrozenTarget(t *testing.T) {
	r := newRig[int](t, 1, 1, 1, 1, 1)
	epochs := r.lockTogether()
	writer := r.beginLock(1, 1, Exclusive)
	r.awaitQueue(1, 1, 1)
	rounds := func(rank int) int64 { return collective.Layer.From(r.SPMD[rank]).Figures().Rounds }
	before := rounds(0)
	jobtest.Freeze(r.Mesh(3))
	r.Do(t, func(ctx context.Context, rank int) error {
		if rank == 3 {
			testenv.Await(t, "the others' unlock", func() bool { return min(rounds(0), rounds(1), rounds(2), rounds(4)) > before })
			r.awaitQueue(1, 1, 1)
			jobtest.Thaw(r.Mesh(3))
		}
		for target := range r.SPMD {
			assert.NoError(t, epochs[rank].Accumulate(target, 0, Sum, 1))
		}
		return epochs[rank].CollectiveUnlockAll(ctx)
	})
	require.NoError(t, writer.get(t).Unlock(t.Context()))
	require.Equal(t, [][]int{{5}, {5}, {5}, {5}, {5}}, r.memory)
}

func TestCollectiveLockAllAfterALossLocksNothing(t *testing.T) {
	r := newRig[int](t, 1, 1, 1)
	jobtest.Kill(r.Mesh(2))
	testenv.Await(t, "the loss", func() bool { return r.windows[1].part.loss() != nil })
	requireLost(t, 2, r.beginTogether(1).failure())
	require.NoError(t, r.lock(0, 1, Exclusive).Unlock(t.Context()))
}

func TestACountingFlushWaitsForItsBatches(t *testing.T) {
	r := newRig[int](t, 1, 1, 1, 1, 1)
	epochs, e := r.lockTogether(), r.windows[1].part
	for target := range r.SPMD {
		require.NoError(t, epochs[0].Accumulate(target, 0, Sum, 1))
	}
	flush := flushID{turn: collective.From(r.SPMD[1]).Next()}
	e.mu.Lock()
	e.tallies[flush] = tally{batches: -1} // as if a batch were still on its way
	e.mu.Unlock()
	var arrived atomic.Bool
	go func() {
		testenv.Await(t, "the wait for a batch", func() bool {
			e.mu.Lock()
			defer e.mu.Unlock()
			return e.tallied != nil
		})
		arrived.Store(true)
		e.count(flush, nil)
	}()
	r.Do(t, func(ctx context.Context, rank int) error {
		err := epochs[rank].CollectiveFlushAll(ctx)
		assert.True(t, arrived.Load())
		for target := range r.SPMD {
			assert.Equal(t, []int{1}, r.peek(target))
		}
		return err
	})
	r.unlockTogether(epochs)
	require.Empty(t, e.tallies)
}

func TestAFlushAfterAFailedCollectiveOneCompletesItsOperations(t *testing.T) {
	r := newRig[int](t, 1, 1, 1, 1, 1)
	epochs := r.lockTogether()
	for round, again := range []func(*Epoch[int], context.Context) error{(*Epoch[int]).CollectiveFlushAll, (*Epoch[int]).FlushAll} {
		r.Do(t, func(ctx context.Context, rank int) error {
			for target := range r.SPMD {
				assert.NoError(t, epochs[rank].Accumulate(target, 0, Sum, 1))
			}
			first := ctx
			if rank == 3 {
				first = cancelled(ctx)
			}
			assert.ErrorIs(t, epochs[rank].CollectiveFlushAll(first), context.Canceled)
			assert.True(t, epochs[rank].links[(rank+1)%5].needsSending(), "nothing has confirmed the batch")
			return again(epochs[rank], ctx)
		})
		for target := range r.SPMD {
			require.Equal(t, []int{5 * (round + 1)}, r.peek(target))
		}
	}
}

func TestAFailedCollectiveUnlockRefusesExclusiveEpochs(t *testing.T) {
	r := newRig[int](t, 1, 1, 1)
	epochs := r.lockTogether()
	writer := r.beginLock(0, 1, Exclusive)
	r.awaitQueue(1, 1, 1)
	require.ErrorIs(t, epochs[1].CollectiveUnlockAll(cancelled(r.SPMD[1])), context.Canceled)
	require.ErrorContains(t, writer.failure(), "collective epoch that failed to end")
	require.ErrorIs(t, epochs[0].CollectiveUnlockAll(r.SPMD[0]), context.Canceled)
	require.ErrorIs(t, epochs[2].CollectiveUnlockAll(r.SPMD[2]), context.Canceled)
	r.Do(t, func(ctx context.Context, rank int) error { return r.windows[rank].Free(ctx) })
}

func TestALostHolderFailsThoseBehindIt(t *testing.T) {
	for _, held := range []Mode{Shared, Exclusive} {
		r := newRig[int](t, 1, 1, 1, 1)
		r.lock(3, 1, held)
		writer := r.beginLock(0, 1, Exclusive)
		r.awaitQueue(1, 1, 1)
		reader := r.beginLock(1, 1, Shared)
		r.awaitQueue(1, 1, 2)
		other := r.lock(0, 2, Exclusive)
		r.beginLock(3, 2, Exclusive)
		r.awaitQueue(2, 1, 1)

		jobtest.Kill(r.Mesh(3))
		requireLost(t, 3, writer.failure())
		requireLost(t, 3, r.beginLock(2, 1, Exclusive).failure())
		if held == Exclusive {
			requireLost(t, 3, reader.failure())
		} else {
			require.NoError(t, reader.get(t).Unlock(t.Context()))
		}
		r.awaitQueue(2, 1, 0) // a lost waiter is merely dropped
		require.NoError(t, errors.Join(other.Unlock(t.Context()), r.lock(1, 2, Exclusive).Unlock(t.Context())))
	}
}

func TestALostTargetFailsItsEpochsAndWaiters(t *testing.T) {
	r := newRig[int](t, 1, 1, 1)
	ctx, e := r.SPMD[0], r.lock(0, 2, Exclusive)
	waiter := begin(func() (*Epoch[int], error) { return r.windows[1].LockAll(r.SPMD[1], Shared) })
	r.awaitQueue(2, 1, 1)
	require.NoError(t, e.Put(2, 0, 7))
	jobtest.Kill(r.Mesh(2))
	requireLost(t, 2, waiter.failure())
	for _, err := range []error{e.Flush(ctx, 2), e.FlushAll(ctx), e.Put(2, 0, 7), e.Unlock(ctx), errorOf(r.windows[0].Lock(ctx, 2, Shared))} {
		requireLost(t, 2, err)
	}
	require.NoError(t, r.lock(0, 1, Exclusive).Unlock(ctx))
	requireLost(t, 2, r.windows[0].Free(ctx))
	require.ErrorIs(t, errorOf(r.windows[1].Lock(r.SPMD[1], 0, Shared)), ErrFreed)
}

func TestALostLocalityFailsACollectiveEpochAndItsWaiters(t *testing.T) {
	r := newRig[int](t, 1, 1, 1)
	epochs := r.lockTogether()
	writer := r.beginLock(0, 1, Exclusive)
	r.awaitQueue(1, 1, 1)
	require.NoError(t, epochs[1].Put(2, 0, 7))
	jobtest.Kill(r.Mesh(2))
	requireLost(t, 2, writer.failure())
	for _, err := range r.SPMD[:2].Try(func(ctx context.Context, rank int) error { return epochs[rank].CollectiveUnlockAll(ctx) }) {
		requireLost(t, 2, err)
	}
}

// AsUser calls f from another package, since Spindle's own are never given as a call site.
var AsUser func(f func())

func TestLockWaitsSuspendTasksAndAppearUnderLocks(t *testing.T) {
	r := newRig[int](t, 1, 1)
	rt, err := sched.New(sched.Workers(1))
	require.NoError(t, err)
	defer rt.Close()
	before := rt.Snapshot()
	value := func(counter string) int64 {
		return testenv.Value(t, rt.Snapshot().Since(before), fmt.Sprintf("/locks/%s@window %s", counter, t.Name()))
	}
	holder, done := r.lock(1, 1, Exclusive), make(chan error)
	require.Zero(t, value("time/wait"), "a round trip is not contention")
	go func() {
		done <- rt.Run(t.Context(), func(task *sched.Task) error {
			for range 3 {
				task.Apply(func(*sched.Task) {
					AsUser(func() { assert.NoError(t, r.lock(0, 1, Shared).Unlock(t.Context())) })
				})
			}
			return nil
		})
	}()
	r.awaitQueue(1, 1, 3)
	require.EqualValues(t, 3, value("count/waiters"))
	testenv.Await(t, "three suspended tasks", func() bool {
		return testenv.Value(t, rt.Snapshot(), "/threads/count/instantaneous/suspended") == 3
	})
	testenv.Await(t, "the idle worker's charge", func() bool { return value("time/idle-caused") > 0 })
	require.NoError(t, errors.Join(holder.Unlock(t.Context()), <-done))
	require.EqualValues(t, []int64{4, 3, 0}, []int64{value("count/acquired"), value("count/contended"), value("count/waiters")})
	require.Positive(t, value("time/wait"))
	require.Positive(t, value("time/hold"))

	sites, err := counters.Read().Select("/locks/sites/wait@window " + t.Name() + "*")
	require.NoError(t, err)
	require.Contains(t, fmt.Sprint(sites), "at user_test.go:")
}
