package cluster_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"math/bits"
	"math/rand/v2"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/cluster"
	"github.com/spindle/spindle/sched/cluster/internal/collective"
	"github.com/spindle/spindle/sched/cluster/internal/jobtest"
	"github.com/spindle/spindle/sched/cluster/internal/mesh"
)

func plus[T int | float64 | string](a, b T) T { return a + b }

func errorOf[T any](_ T, err error) error { return err }

func awaitRounds(t *testing.T, ctx context.Context, rounds int64) { //nolint:revive // t comes first in a test's helper
	testenv.Await(t, "the collective", func() bool { return collective.Layer.From(ctx).Figures().Rounds >= rounds })
}

func TestCollectivesOnAnyNumberOfLocalities(t *testing.T) {
	for _, n := range []int{1, 2, 3, 5, 8, 13} {
		t.Run(fmt.Sprint(n), func(t *testing.T) {
			t.Parallel()
			letters := strings.Split("abcdefghijklm"[:n], "")
			jobtest.NewSPMD(t, n).Do(t, func(ctx context.Context, rank int) error {
				word, err := cluster.AllReduce(ctx, letters[rank], plus)
				assert.NoError(t, err)
				assert.Equal(t, strings.Join(letters, ""), word, "rank order")
				for root := range n {
					type point struct{ Tags []string }
					sent, err := cluster.Broadcast(ctx, root, point{letters[rank:]})
					assert.NoError(t, err)
					assert.Equal(t, point{letters[root:]}, sent)

					reduced, err := cluster.Reduce(ctx, root, letters[rank], plus)
					assert.NoError(t, err)
					gathered, err := cluster.Gather(ctx, root, letters[rank])
					assert.NoError(t, err)
					if rank == root {
						assert.Equal(t, word, reduced)
						assert.Equal(t, letters, gathered)
					} else {
						assert.Zero(t, reduced)
						assert.Nil(t, gathered)
					}
				}
				for _, longest := range []int{0, 2 * collective.SmallBlock} {
					block := func(from, to int) string { // of all lengths, and one locality's decide the method
						return strings.Repeat(letters[from], to) + strings.Repeat(letters[to], longest*(from/max(n-1, 1)))
					}
					var out, want []string
					for other := range n {
						out, want = append(out, block(rank, other)), append(want, block(other, rank))
					}
					in, err := cluster.AllToAll(ctx, out)
					assert.NoError(t, err)
					assert.Equal(t, want, in)
				}
				return nil
			})
		})
	}
}

func TestBarrierWaitsForTheLast(t *testing.T) {
	job := jobtest.NewSPMD(t, 5)
	for last := range job {
		var come atomic.Bool
		job.Do(t, func(ctx context.Context, rank int) error {
			if rank == last {
				for other := range job {
					awaitRounds(t, job[other], int64(last)+int64(min(other^last, 1)))
				}
				come.Store(true)
			}
			err := cluster.Barrier(ctx)
			assert.True(t, come.Load())
			return err
		})
	}
	assert.Positive(t, collective.Layer.From(job[1]).Figures().Waited)
}

func TestFloatsReduceToTheSameBitsInAnyOrderOfArrival(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	v := make([]float64, 7)
	for i := range v {
		v[i] = random.NormFloat64() * math.Pow(10, float64(random.IntN(6)))
	}
	want := ((v[0] + v[1]) + (v[2] + v[3])) + ((v[4] + v[5]) + v[6])
	require.NotEqual(t, want, v[6]+v[5]+v[4]+v[3]+v[2]+v[1]+v[0], "the order must matter")

	job := jobtest.NewSPMD(t, len(v))
	for round := range int64(10) {
		after := random.Perm(len(v))
		job.Do(t, func(ctx context.Context, rank int) error {
			for other := range job {
				if after[other] < after[rank] {
					awaitRounds(t, job[other], round+1)
				}
			}
			sum, err := cluster.AllReduce(ctx, v[rank], plus)
			assert.Equal(t, math.Float64bits(want), math.Float64bits(sum))
			return err
		})
	}
}

// A touchy value fails to encode if it is 1, and to decode if it is 2.
type touchy struct{ N byte }

func (v touchy) MarshalBinary() ([]byte, error) {
	if v.N == 1 {
		return nil, errors.New("will not be written")
	}
	return []byte{v.N}, nil
}

func (v *touchy) UnmarshalBinary(data []byte) error {
	if v.N = data[0]; v.N == 2 {
		return errors.New("will not be read")
	}
	return nil
}

func TestOneLocalitysMistakeFailsACollectiveOnAll(t *testing.T) {
	const n = 6
	type call func(context.Context) error
	broadcast := func(root int) call {
		return func(ctx context.Context) error { return errorOf(cluster.Broadcast(ctx, root, 1)) }
	}
	sum := func(ctx context.Context) error { return errorOf(cluster.AllReduce(ctx, 1, plus)) }
	gather := func(v touchy) call {
		return func(ctx context.Context) error { return errorOf(cluster.Gather(ctx, 1, v)) }
	}
	exchange := func(v ...touchy) call {
		return func(ctx context.Context) error { return errorOf(cluster.AllToAll(ctx, v)) }
	}
	job := jobtest.NewSPMD(t, n)
	for name, tc := range map[string]struct {
		usual, odd call
		is         error
		text       string
	}{
		"kind":          {sum, cluster.Barrier, cluster.ErrMismatch, "called Barrier"},
		"all-to-all":    {exchange(make([]touchy, n)...), sum, cluster.ErrMismatch, "called AllToAll"},
		"root":          {broadcast(1), broadcast(2), cluster.ErrMismatch, "from locality 2"},
		"no such root":  {broadcast(1), broadcast(n), nil, "the job has 0 to 5"},
		"type":          {sum, func(ctx context.Context) error { return errorOf(cluster.AllReduce(ctx, 1.0, plus)) }, cluster.ErrMismatch, "of float64"},
		"unsendable":    {sum, func(ctx context.Context) error { return errorOf(cluster.Broadcast(ctx, 0, func() {})) }, nil, "func()"},
		"no operation":  {sum, func(ctx context.Context) error { return errorOf(cluster.AllReduce(ctx, 1, nil)) }, nil, "is nil"},
		"encoding":      {gather(touchy{}), gather(touchy{1}), nil, "will not be written"},
		"decoding":      {exchange(make([]touchy, n)...), exchange(append(make([]touchy, n-1), touchy{2})...), nil, "will not be read"},
		"too few parts": {exchange(make([]touchy, n)...), exchange(touchy{}), nil, "1 values for 6 localities"},
		"cancelled": {sum, func(ctx context.Context) error {
			ctx, cancel := context.WithCancel(ctx)
			cancel()
			return sum(ctx)
		}, context.Canceled, "canceled"},
	} {
		for odd := range n {
			job.Do(t, func(ctx context.Context, rank int) error {
				err := map[bool]call{false: tc.usual, true: tc.odd}[rank == odd](ctx)
				assert.ErrorContains(t, err, tc.text, "%s on %d, seen from %d", name, odd, rank)
				if tc.is != nil {
					assert.ErrorIs(t, err, tc.is, name)
				}
				count, err := cluster.AllReduce(ctx, 1, plus)
				assert.Equal(t, n, count, "the next one after %s", name)
				return err
			})
		}
	}
}

func TestACancelledCollectiveDoesNotWaitForALatecomer(t *testing.T) {
	job := jobtest.NewSPMD(t, 7)
	for late := range job {
		quitter := (late + 3) % len(job)
		errs := job.Try(func(ctx context.Context, rank int) error {
			if rank == late {
				return context.Canceled
			}
			if rank == quitter {
				var cancel func()
				ctx, cancel = context.WithCancel(ctx)
				go func() {
					defer cancel()
					awaitRounds(t, job[quitter], int64(late)+1)
				}()
			}
			return cluster.Barrier(ctx)
		})
		errs[late] = cluster.Barrier(job[late])
		for _, err := range errs {
			require.ErrorIs(t, err, context.Canceled)
		}
		require.ErrorContains(t, errs[late], fmt.Sprint("on locality ", quitter))
	}
}

func TestACollectiveThatRacesADeadlineEndsTheSameEverywhere(t *testing.T) {
	job, random := jobtest.NewSPMD(t, 5), rand.New(rand.NewPCG(3, 4))
	for range 100 {
		hasty, limit := random.IntN(len(job)), time.Duration(1<<random.IntN(23))
		errs := job.Try(func(ctx context.Context, rank int) error {
			if rank == hasty {
				var cancel func()
				ctx, cancel = context.WithTimeout(ctx, limit)
				defer cancel()
			}
			return errorOf(cluster.AllToAll(ctx, make([]int, len(job))))
		})
		for _, err := range errs {
			require.Equal(t, errs[0] == nil, err == nil, "%v", errs)
		}
	}
}

func TestAPanicInAReductionFailsItOnTheOthers(t *testing.T) {
	jobtest.NewSPMD(t, 4).Do(t, func(ctx context.Context, rank int) error {
		if rank == 2 {
			assert.Panics(t, func() { _, _ = cluster.AllReduce(ctx, 1, func(int, int) int { panic("no") }) })
		} else {
			assert.ErrorContains(t, errorOf(cluster.AllReduce(ctx, 1, plus)), "on locality 2: the task panicked")
		}
		return cluster.Barrier(ctx)
	})
}

func TestOverlappingCollectivesOfOneLocalityAreRefused(t *testing.T) {
	job := jobtest.NewSPMD(t, 2)
	first := make(chan error)
	go func() { first <- cluster.Barrier(job[1]) }()
	awaitRounds(t, job[1], 1)
	require.ErrorContains(t, cluster.Barrier(job[1]), "one after another")
	require.NoError(t, cluster.Barrier(job[0]))
	require.NoError(t, <-first)
	require.ErrorContains(t, cluster.Barrier(job[0]), "one after another")
}

func TestALostLocalityFailsCollectives(t *testing.T) {
	for lost := range 4 {
		t.Run(fmt.Sprint(lost), func(t *testing.T) {
			t.Parallel()
			job := jobtest.NewSPMD(t, 4)
			job.Do(t, func(ctx context.Context, rank int) error {
				if rank == lost {
					awaitRounds(t, job[(lost+1)%4], 1)
					jobtest.Kill(job.Mesh(lost))
					return nil
				}
				for range 2 {
					var cause *mesh.LostError
					if assert.ErrorAs(t, cluster.Barrier(ctx), &cause) {
						assert.Equal(t, lost, cause.Rank)
					}
				}
				return nil
			})
		})
	}
}

func TestNewsOfALossKeepsItsTypeWhenItComesThroughACollective(t *testing.T) {
	lost := &mesh.LostError{Rank: 9, Reason: "it was killed"}
	jobtest.NewSPMD(t, 3).Do(t, func(ctx context.Context, rank int) error {
		var cause *mesh.LostError
		assert.ErrorAs(t, collective.From(ctx).Agree(ctx, "test", []error{nil, lost, nil}[rank]), &cause)
		assert.Equal(t, lost, cause)
		return nil
	})
}

func TestACollectiveSuspendsItsTask(t *testing.T) {
	job := jobtest.NewSPMD(t, 3)
	rt, err := sched.New(sched.Workers(1))
	require.NoError(t, err)
	defer rt.Close()
	job.Do(t, func(ctx context.Context, rank int) error {
		if rank > 0 {
			return rt.Run(ctx, func(*sched.Task) error { return cluster.Barrier(ctx) })
		}
		testenv.Await(t, "two suspended tasks", func() bool {
			return testenv.Value(t, rt.Snapshot(), "/threads/count/instantaneous/suspended") == 2
		})
		return cluster.Barrier(ctx)
	})
	assert.Positive(t, testenv.Value(t, rt.Snapshot(), "/waits/time/wait@"+collective.WaitName))
}

func TestMalformedMessagesLeaveCollectivesWorking(t *testing.T) {
	job, random := jobtest.NewSPMD(t, 3), rand.New(rand.NewPCG(5, 6))
	for range 2000 {
		message := make([]byte, random.IntN(16))
		for i := range message {
			message[i] = byte(random.IntN(1 << (1 + random.IntN(8))))
		}
		if len(message) > 1 {
			message[1] |= 1 // well formed and for the job's own group, it would be a locality's true word
		}
		require.NoError(t, job.Mesh(random.IntN(3)).Post(random.IntN(3), mesh.Collectives, message))
	}
	job.Do(t, func(ctx context.Context, rank int) error {
		sum, err := cluster.AllReduce(ctx, rank, plus)
		assert.Equal(t, 3, sum)
		return err
	})
}

var (
	errGaveUp = cluster.DeclareError(errors.New("it gave up before the sum"))

	// sumOften adds up its argument a few times. If that is -1 or -2, locality 1 leaves early, with or without an error.
	sumOften = cluster.NewAction("sum often", func(t *sched.Task, n int) (total int, _ error) {
		for i := range 5 {
			if n < 0 && i == 2 && cluster.Here(t.Context()) == 1 {
				return 0, map[int]error{-1: errGaveUp}[n]
			}
			sum, err := cluster.AllReduce(t.Context(), n, plus)
			if err != nil {
				return 0, err
			}
			total += sum
		}
		return total, nil
	})
)

func TestAGoroutineThatOutlivesItsActionHangsNobody(t *testing.T) {
	job := jobtest.NewSPMD(t, 4)
	for _, end := range []func(*collective.Group, context.Context){(*collective.Group).Finish, func(g *collective.Group, _ context.Context) { g.Abandon() }} {
		made := collective.Layer.From(job[0]).NewGroup()
		in := func(rank int) context.Context {
			return collective.With(job[rank], collective.Layer.From(job[rank]).Group(made.ID()))
		}
		ctx, stray := in(2), make(chan error)
		rounds := collective.Layer.From(ctx).Figures().Rounds
		go func() { stray <- cluster.Barrier(ctx) }()
		awaitRounds(t, ctx, rounds+1)
		finished := make(chan struct{})
		go func() { end(collective.From(ctx), ctx); close(finished) }()
		require.ErrorContains(t, <-stray, "has ended")
		require.ErrorContains(t, cluster.Barrier(ctx), "has ended")
		require.ErrorContains(t, cluster.Barrier(in(3)), "on locality 2")

		cancelled, cancel := context.WithCancel(in(3))
		cancel()
		require.ErrorIs(t, cluster.Barrier(cancelled), context.Canceled, "its verdict comes through locality 2")
		job.Do(t, func(ctx context.Context, rank int) error {
			if rank != 2 {
				end(collective.From(in(rank)), ctx)
			}
			return ctx.Err()
		})
		<-finished
		made.End()
		awaitNoGroups(t, job)
	}
}

func awaitNoGroups(t *testing.T, job jobtest.SPMD) {
	for _, ctx := range job {
		collective.From(ctx) // the job's own stays
		testenv.Await(t, "the end of every group", func() bool { return collective.Layer.From(ctx).Figures().Groups == 1 })
	}
}

func TestEachEverywhereHasCollectivesOfItsOwn(t *testing.T) {
	job := jobtest.NewSPMD(t, 3)
	root := func(root *sched.Task) error {
		ctx := root.Context()
		assert.ErrorIs(t, errorOf(sumOften.Everywhere(ctx, -1)), errGaveUp)
		assert.ErrorIs(t, errorOf(sumOften.Everywhere(ctx, -2)), cluster.ErrMismatch)
		before := collective.Layer.From(ctx).Figures().Rounds
		err := sched.Run(ctx, func(task *sched.Task) error {
			for n := range 8 {
				task.Apply(func(*sched.Task) {
					totals, err := sumOften.Everywhere(ctx, n)
					assert.NoError(t, err)
					assert.Equal(t, []int{15 * n, 15 * n, 15 * n}, totals)
				})
			}
			return nil
		})
		assert.EqualValues(t, 8*5, collective.Layer.From(ctx).Figures().Rounds-before, "only the program's are counted")
		awaitNoGroups(t, job)
		return err
	}
	job.Do(t, func(ctx context.Context, _ int) error {
		rt, err := sched.New(sched.Workers(1), sched.Bind(sched.BindNone))
		if err != nil {
			return err
		}
		return errors.Join(cluster.Run(sched.WithRuntime(ctx, rt), nil, root), rt.Close())
	})
}

// The formulas are those of docs/cluster.md.
func TestMessagesOfCollectives(t *testing.T) {
	for _, n := range []int{2, 7, 16} {
		log, pass := bits.Len(uint(n-1)), 2*(n-1)
		jobtest.NewSPMD(t, n).Do(t, func(ctx context.Context, _ int) error {
			long := make([]string, n)
			long[0] = strings.Repeat("x", 2*collective.SmallBlock)
			for _, tc := range []struct {
				name           string
				call           func() error
				total, busiest int
			}{
				{"barrier", func() error { return cluster.Barrier(ctx) }, pass, log},
				{"broadcast", func() error { return errorOf(cluster.Broadcast(ctx, n-1, 1)) }, pass, log},
				{"reduce", func() error { return errorOf(cluster.Reduce(ctx, n-1, 1, plus)) }, pass, log},
				{"all-reduce", func() error { return errorOf(cluster.AllReduce(ctx, 1, plus)) }, pass, log},
				{"gather", func() error { return errorOf(cluster.Gather(ctx, n-1, 1)) }, pass, log},
				{"small all-to-all", func() error { return errorOf(cluster.AllToAll(ctx, make([]int, n))) }, n*log + 2*pass, 3 * log},
				{"large all-to-all", func() error { return errorOf(cluster.AllToAll(ctx, long)) }, n*(n-1) + 2*pass, n - 1 + 2*log},
			} {
				cost, err := jobtest.Count(ctx, tc.call)
				if err != nil {
					return err
				}
				assert.Equal(t, jobtest.Cost{Total: tc.total, Busiest: tc.busiest}, cost, "%s on %d", tc.name, n)
			}
			return nil
		})
	}
}
