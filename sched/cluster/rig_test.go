package cluster_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/cluster"
	"github.com/spindle/spindle/sched/cluster/internal/jobtest"
	"github.com/spindle/spindle/sched/cluster/internal/locality"
	"github.com/spindle/spindle/sched/cluster/internal/mesh"
)

func TestMain(m *testing.M) { testenv.RunWithoutLeaks(m) }

// A rig is a job whose localities are all in this process.
type rig struct {
	t        testing.TB
	meshes   []*mesh.Mesh
	workers  int
	runtimes []*sched.Runtime
}

func newRig(t testing.TB, localities, workers int, options ...jobtest.Option) *rig {
	return &rig{t: t, meshes: jobtest.Job(t, localities, options...), workers: workers}
}

// outcomes runs the job, and returns what each locality has made of it.
func (r *rig) outcomes(root func(*sched.Task) error) []error {
	ctx, cancel := context.WithTimeout(context.Background(), 2*testenv.Patience)
	defer cancel()
	errs := make([]error, len(r.meshes))
	var all sync.WaitGroup
	for range r.meshes {
		rt, err := sched.New(sched.Workers(r.workers), sched.Bind(sched.BindNone), sched.StuckAfter(0))
		require.NoError(r.t, err)
		r.runtimes = append(r.runtimes, rt)
	}
	for rank, m := range r.meshes {
		rt := r.runtimes[rank]
		ctx := locality.With(sched.WithRuntime(ctx, rt), locality.New(m))
		all.Go(func() {
			errs[rank] = cluster.Run(ctx, nil, root)
			assert.NoError(r.t, rt.CloseContext(ctx))
		})
	}
	all.Wait()
	require.NoError(r.t, ctx.Err(), "the job hung")
	return errs
}

func (r *rig) succeed(root func(*sched.Task) error) {
	for rank, err := range r.outcomes(root) {
		require.NoError(r.t, err, "locality %d", rank)
	}
}

// total adds up a counter of all localities.
func (r *rig) total(name string) (sum int64) {
	for _, rt := range r.runtimes {
		sum += testenv.Value(r.t, rt.Snapshot(), name)
	}
	return sum
}

// onOneWorkerEach requires a claim that holds only while no spare stands in for a busy worker,
// as one may on a loaded machine. An attempt that a spare has spoilt is made again.
func onOneWorkerEach(t *testing.T, localities int, attempt func(*rig) (holds bool, found any), options ...jobtest.Option) {
	for range 50 {
		r := newRig(t, localities, 1, options...)
		holds, found := attempt(r)
		if holds {
			return
		}
		require.NotZero(t, r.total("/threads/count/spares"), "found %v", found)
	}
	t.Fatal("every attempt had a spare worker")
}

func (r *rig) parcelsSent(rank int) int64 {
	return r.meshes[rank].Traffic().Sent.Channels[mesh.Actions].Parcels
}

// A script is a closure that crosses as a number, which works because the rig is one process.
type script int

var (
	scripts      sync.Map
	latestScript atomic.Int64

	play      = cluster.NewAction("play", playScript)
	replay    = cluster.NewAction("replay", playScript, cluster.Repeatable())
	echoBytes = cluster.NewAction("echo bytes", func(_ *sched.Task, b []byte) ([]byte, error) { return b, nil })
)

func scriptOf(f func(*sched.Task) error) script {
	s := script(latestScript.Add(1))
	scripts.Store(s, f)
	return s
}

// playScript returns where it ran.
func playScript(t *sched.Task, s script) (int, error) {
	f, _ := scripts.Load(s)
	return cluster.Here(t.Context()), f.(func(*sched.Task) error)(t)
}

var idle = scriptOf(func(*sched.Task) error { return nil })

// untilCancelled frees its worker meanwhile, and returns the cause.
func untilCancelled(t *sched.Task) error { return sched.Sleep(t.Context(), 2*testenv.Patience) }

// starters run a script on a locality in each way there is, and return its failure.
var starters = map[string]func(ctx context.Context, where int, s script) error{
	"Apply": func(ctx context.Context, where int, s script) error {
		return sched.Run(ctx, func(t *sched.Task) error {
			play.Apply(t, where, s)
			return nil
		})
	},
	"repeatable Apply": func(ctx context.Context, where int, s script) error {
		return sched.Run(ctx, func(t *sched.Task) error {
			replay.Apply(t, where, s)
			return nil
		})
	},
	"Async": func(ctx context.Context, where int, s script) error {
		return sched.Run(ctx, func(t *sched.Task) error {
			_, err := play.Async(t, where, s).Get(t.Context())
			return err
		})
	},
	"Call": func(ctx context.Context, where int, s script) error {
		_, err := play.Call(ctx, where, s)
		return err
	},
}

// eachWay runs check on locality 0 of three, for every starter and for itself and another.
func eachWay(t *testing.T, check func(ctx context.Context, way string, start func(context.Context, script) error)) {
	newRig(t, 3, 1).succeed(func(root *sched.Task) error {
		for name, start := range starters {
			for where, place := range []string{"here", "there"} {
				check(root.Context(), name+" "+place, func(ctx context.Context, s script) error { return start(ctx, where, s) })
			}
		}
		return nil
	})
}
