package jobtest

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/measure/wire"
	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/sched/cluster/internal/collective"
	"github.com/spindle/spindle/sched/cluster/internal/locality"
	"github.com/spindle/spindle/sched/cluster/internal/mesh"
)

// An SPMD is a job with a context for each locality. They end with the test's patience.
type SPMD []context.Context

// NewSPMD joins n localities on a real embedded server.
func NewSPMD(t testing.TB, n int, options ...Option) (job SPMD) {
	meshes := Job(t, n, options...)
	ctx, cancel := context.WithTimeout(t.Context(), 3*testenv.Patience)
	t.Cleanup(cancel)
	for _, m := range meshes {
		job = append(job, locality.With(ctx, locality.New(m)))
	}
	return job
}

// Mesh returns a locality's mesh.
func (j SPMD) Mesh(rank int) *mesh.Mesh { return locality.From(j[rank]).Mesh }

// Try calls f for all localities at once, and returns their errors.
func (j SPMD) Try(f func(ctx context.Context, rank int) error) []error {
	errs := make([]error, len(j))
	var group sync.WaitGroup
	for rank, ctx := range j {
		group.Go(func() { errs[rank] = f(ctx, rank) })
	}
	group.Wait()
	return errs
}

// Do is Try for what must succeed.
func (j SPMD) Do(t testing.TB, f func(ctx context.Context, rank int) error) {
	t.Helper()
	require.NoError(t, errors.Join(j.Try(f)...))
}

// A Cost is in messages between localities, however the transport batches them.
type Cost struct{ Total, Busiest int }

// Count is a collective that returns what the localities send for collectives and
// windows while each runs f. It works across processes too.
func Count(ctx context.Context, f func() error) (Cost, error) {
	idle, err := sentDuring(ctx, func() error { return nil })
	if err != nil {
		return Cost{}, err
	}
	busy, err := sentDuring(ctx, f)
	if err != nil {
		return Cost{}, err
	}
	reduce := func(op func(a, b int) int) (int, error) {
		result, err := collective.From(ctx).Run(ctx, collective.Call{
			What: "counting", Value: wire.AppendInt(nil, busy-idle), Combine: collective.Numbers(op),
		})
		return wire.Read(result).Int(), err
	}
	total, err1 := reduce(func(a, b int) int { return a + b })
	busiest, err2 := reduce(func(a, b int) int { return max(a, b) })
	return Cost{total, busiest}, errors.Join(err1, err2)
}

// sentDuring includes two barriers. They keep the replies to other localities on the right side of each reading.
func sentDuring(ctx context.Context, f func() error) (int, error) {
	barrier := func() error { return collective.From(ctx).Agree(ctx, "counting", nil) }
	if err := barrier(); err != nil {
		return 0, err
	}
	before := sent(ctx)
	if err := errors.Join(barrier(), f(), barrier()); err != nil {
		return 0, err
	}
	return sent(ctx) - before, nil
}

func sent(ctx context.Context) int {
	for m := locality.From(ctx).Mesh; ; time.Sleep(time.Millisecond) {
		if traffic := m.Traffic(); traffic.Queued == 0 || ctx.Err() != nil {
			return int(traffic.Sent.Channels[mesh.Collectives].Parcels + traffic.Sent.Channels[mesh.Windows].Parcels)
		}
	}
}
