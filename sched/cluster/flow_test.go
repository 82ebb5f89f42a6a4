package cluster_test

import (
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/cluster"
	"github.com/spindle/spindle/sched/cluster/internal/jobtest"
	"github.com/spindle/spindle/sched/cluster/internal/mesh"
)

const smallWindow = 4096

var smallWindows = []jobtest.Option{
	jobtest.Setting("transport-in-process-window", fmt.Sprint(smallWindow)),
	jobtest.Setting("transport-embedded-window", fmt.Sprint(smallWindow)),
}

// A spawnTree runs the tasks from lo up to hi, each started by its parent in a random way and place.
type spawnTree struct {
	seed uint64
	ran  []atomic.Int32
}

func (tree *spawnTree) run(t *sched.Task, lo, hi int) error {
	random, ctx := rand.New(rand.NewPCG(tree.seed, uint64(lo))), t.Context()
	defer tree.ran[lo].Add(1)
	for lo++; lo < hi; {
		from, to := lo, lo+1+random.IntN(hi-lo)
		lo = to
		child := func(t *sched.Task) error { return tree.run(t, from, to) }
		where := random.IntN(cluster.Size(ctx)+1) - 1 // Anywhere too
		var err error
		switch random.IntN(12) {
		case 0:
			play.Async(t, where, scriptOf(child))
		case 1:
			replay.Apply(t, where, scriptOf(child))
		case 2:
			_, err = play.Call(ctx, where, scriptOf(child))
			err = tree.check(err, from, to)
		case 3:
			err = tree.check(sched.Run(ctx, child), from, to)
		case 4, 5:
			t.Apply(func(t *sched.Task) { t.Fail(child(t)) })
		case 6:
			sched.Yield()
			fallthrough
		default:
			play.Apply(t, where, scriptOf(child))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (tree *spawnTree) check(err error, lo, hi int) error {
	for i := lo; i < hi && err == nil; i++ {
		if n := tree.ran[i].Load(); n != 1 {
			err = fmt.Errorf("seed %d: task %d had run %d times when its Run ended", tree.seed, i, n)
		}
	}
	return err
}

func TestRandomSpawnTreesRunEachTaskOnceAndNeverEndEarly(t *testing.T) {
	for _, shape := range []struct{ localities, workers int }{{1, 2}, {2, 1}, {4, 2}} {
		var trees []*spawnTree
		newRig(t, shape.localities, shape.workers, smallWindows...).succeed(func(root *sched.Task) error {
			for seed := range uint64(testenv.Scaled(20)) {
				tree := &spawnTree{seed, make([]atomic.Int32, 200)}
				trees = append(trees, tree)
				root.Apply(func(t *sched.Task) { t.Fail(tree.run(t, 0, len(tree.ran))) })
			}
			return nil
		})
		for _, tree := range trees {
			assert.NoError(t, tree.check(nil, 0, len(tree.ran)))
		}
	}
}

func TestAChainOfAppliesHoldsOneRunOnEachLocality(t *testing.T) {
	runs := map[context.Context]bool{} // the chain orders its writers
	var link script
	var hops atomic.Int64
	link = scriptOf(func(t *sched.Task) error {
		hop := hops.Load()
		runs[t.Context()] = true
		if hops.Add(1); hop < 200 {
			play.Apply(t, (cluster.Here(t.Context())+1)%3, link)
			return nil
		}
		open := 0
		for run := range runs {
			if run.Err() == nil {
				open++
			}
		}
		if open > 10 { // a few may be just ending
			return fmt.Errorf("%d Runs are open", open)
		}
		return nil
	})
	newRig(t, 3, 1).succeed(func(root *sched.Task) error {
		play.Apply(root, 1, link)
		return nil
	})
	assert.EqualValues(t, 201, hops.Load())
}

// occupy keeps a locality's one worker busy until release is called. It spins, since a spare would stand in for one that blocks.
func occupy(root *sched.Task, where int) (release func()) {
	var released atomic.Bool
	started := sched.NewPromise[bool]()
	play.Apply(root, where, scriptOf(func(*sched.Task) error {
		started.Fulfil(true, nil)
		for !released.Load() {
			runtime.Gosched()
		}
		return nil
	}))
	_, _ = started.Future().Get(root.Context())
	return func() { released.Store(true) }
}

func TestAppliesAreAcknowledgedTogether(t *testing.T) {
	const applies = 2000
	onOneWorkerEach(t, 2, func(r *rig) (bool, any) {
		var ran atomic.Int64
		count := scriptOf(func(*sched.Task) error { ran.Add(1); return nil })
		r.succeed(func(root *sched.Task) error {
			defer occupy(root, 1)()
			for range applies {
				play.Apply(root, 1, count)
			}
			testenv.Await(t, "the applies to arrive", func() bool { return r.meshes[1].Traffic().Received.Channels[mesh.Actions].Parcels > applies })
			return nil
		})
		assert.EqualValues(t, applies, ran.Load())
		return r.parcelsSent(1) < applies/10, r.parcelsSent(1)
	})
}

func TestASlowReceiverSlowsTheSenderButNotItsWorker(t *testing.T) {
	const applies, size = 100, 1000
	onOneWorkerEach(t, 2, func(r *rig) (bool, any) {
		var sent, sentBeforeWaiting atomic.Int64
		r.succeed(func(root *sched.Task) error {
			release := occupy(root, 1)
			root.Apply(func(*sched.Task) { // the only worker gets here once root waits
				sentBeforeWaiting.Store(sent.Load())
				release()
			})
			for ; sent.Load() < applies; sent.Add(1) {
				echoBytes.Apply(root, 1, make([]byte, size))
			}
			return nil
		})
		return sentBeforeWaiting.Load() <= smallWindow/size+1, sentBeforeWaiting.Load()
	}, smallWindows...)
}

func TestLocalitiesThatFloodEachOtherWithCallbacksDoNotDeadlock(t *testing.T) {
	each := testenv.Scaled(2000)
	var ran atomic.Int64
	count := scriptOf(func(*sched.Task) error { ran.Add(1); return nil })
	callBack := scriptOf(func(t *sched.Task) error {
		other := 1 - cluster.Here(t.Context())
		play.Apply(t, other, count)
		_, err := play.Call(t.Context(), other, count)
		return err
	})
	newRig(t, 2, 1, smallWindows...).succeed(func(root *sched.Task) error {
		_, err := play.Everywhere(root.Context(), scriptOf(func(t *sched.Task) error {
			for range each {
				play.Apply(t, 1-cluster.Here(t.Context()), callBack)
			}
			return nil
		}))
		return err
	})
	assert.EqualValues(t, 4*each, ran.Load())
}

func TestAnywhereFindsTheLocalityThatHasRoom(t *testing.T) {
	const tasks = 100
	onOneWorkerEach(t, 3, func(r *rig) (bool, any) {
		var ran [3]atomic.Int64
		count := scriptOf(func(t *sched.Task) error { ran[cluster.Here(t.Context())].Add(1); return nil })
		r.succeed(func(root *sched.Task) error {
			defer occupy(root, 1)()
			for range tasks / 2 {
				play.Apply(root, cluster.Anywhere, count)
				play.Async(root, cluster.Anywhere, count)
			}
			// Locality 1 was not yet known to be busy, and so has one.
			for ran[0].Load()+ran[1].Load()+ran[2].Load() < tasks-1 && root.Context().Err() == nil {
				runtime.Gosched()
			}
			return nil
		})
		got := [3]int64{ran[0].Load(), ran[1].Load(), ran[2].Load()}
		return got == [3]int64{0, 1, tasks - 1}, got
	})
}

var fibonacci *cluster.Action[int, int]

func init() {
	fibonacci = cluster.NewAction("fibonacci", func(t *sched.Task, n int) (int, error) {
		if n < 2 {
			return n, nil
		}
		halves, err := sched.WhenAll(fibonacci.Async(t, cluster.Anywhere, n-1), fibonacci.Async(t, cluster.Anywhere, n-2)).Get(t.Context())
		if err != nil {
			return 0, err
		}
		return halves[0] + halves[1], nil
	})
}

func TestActionsThatRunAnywhereMayWaitForEachOther(t *testing.T) {
	newRig(t, 3, 1).succeed(func(root *sched.Task) error {
		got, err := fibonacci.Call(root.Context(), cluster.Anywhere, 14)
		assert.Equal(t, 377, got)
		return err
	})
}

func BenchmarkApply(b *testing.B) {
	newRig(b, 2, 1).succeed(func(root *sched.Task) error {
		b.ResetTimer()
		for range b.N {
			fibonacci.Apply(root, 1, 1)
		}
		return nil
	})
}

func BenchmarkCall(b *testing.B) {
	newRig(b, 2, 1).succeed(func(root *sched.Task) (err error) {
		b.ResetTimer()
		for i := 0; i < b.N && err == nil; i++ {
			_, err = fibonacci.Call(root.Context(), 1, 1)
		}
		return err
	})
}
