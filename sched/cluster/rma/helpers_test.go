package rma

import (
	"context"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/sched/cluster/internal/jobtest"
	"github.com/spindle/spindle/sched/cluster/internal/mesh"
)

// A rig is a job with one window, of which the test holds every locality's end.
type rig[T Number] struct {
	jobtest.SPMD
	t       *testing.T
	windows []*Window[T]
	memory  [][]T
}

func newRig[T Number](t *testing.T, lengths ...int) *rig[T] {
	return rigOn[T](t, jobtest.NewSPMD(t, len(lengths)), lengths...)
}

func rigOn[T Number](t *testing.T, job jobtest.SPMD, lengths ...int) *rig[T] {
	r := &rig[T]{job, t, make([]*Window[T], len(job)), make([][]T, len(job))}
	job.Do(t, func(ctx context.Context, rank int) (err error) {
		r.memory[rank] = make([]T, lengths[rank])
		r.windows[rank], err = NewWindow(ctx, t.Name(), r.memory[rank])
		return err
	})
	return r
}

func (r *rig[T]) lock(origin, target int, mode Mode) *Epoch[T] {
	r.t.Helper()
	e, err := r.windows[origin].Lock(r.SPMD[origin], target, mode)
	require.NoError(r.t, err)
	return e
}

func (r *rig[T]) lockTogether() []*Epoch[T] {
	r.t.Helper()
	epochs := make([]*Epoch[T], len(r.SPMD))
	r.Do(r.t, func(ctx context.Context, rank int) (err error) {
		epochs[rank], err = r.windows[rank].CollectiveLockAll(ctx)
		return err
	})
	return epochs
}

func (r *rig[T]) unlockTogether(epochs []*Epoch[T]) {
	r.t.Helper()
	r.Do(r.t, func(ctx context.Context, rank int) error { return epochs[rank].CollectiveUnlockAll(ctx) })
}

// peek returns a copy of a part, without a message.
func (r *rig[T]) peek(rank int) []T {
	p := r.windows[rank].part
	p.mu.Lock()
	defer p.mu.Unlock()
	return append([]T{}, r.memory[rank]...)
}

func (r *rig[T]) awaitQueue(rank, holders, waiters int) {
	r.t.Helper()
	p := r.windows[rank].part
	testenv.Await(r.t, "the lock's queue", func() bool {
		p.mu.Lock()
		defer p.mu.Unlock()
		return len(p.queue.held) == holders && len(p.queue.waiting) == waiters
	})
}

// A later is the outcome of a lock that may have to wait.
type later[T Number] struct {
	done  chan struct{}
	epoch *Epoch[T]
	err   error
}

func begin[T Number](lock func() (*Epoch[T], error)) *later[T] {
	l := &later[T]{done: make(chan struct{})}
	go func() {
		defer close(l.done)
		l.epoch, l.err = lock()
	}()
	return l
}

func (r *rig[T]) beginLock(origin, target int, mode Mode) *later[T] {
	return begin(func() (*Epoch[T], error) { return r.windows[origin].Lock(r.SPMD[origin], target, mode) })
}

func (r *rig[T]) beginTogether(origin int) *later[T] {
	return begin(func() (*Epoch[T], error) { return r.windows[origin].CollectiveLockAll(r.SPMD[origin]) })
}

func (l *later[T]) get(t *testing.T) *Epoch[T] {
	t.Helper()
	require.NoError(t, l.failure())
	return l.epoch
}

func (l *later[T]) failure() error {
	<-l.done
	return l.err
}

func errorOf[T any](_ T, err error) error { return err }

func requireLost(t *testing.T, rank int, err error) {
	t.Helper()
	var lost *mesh.LostError
	require.ErrorAs(t, err, &lost)
	require.Equal(t, rank, lost.Rank)
}

func cancelled(ctx context.Context) context.Context {
	ctx, cancel := context.WithCancel(ctx)
	cancel()
	return ctx
}
