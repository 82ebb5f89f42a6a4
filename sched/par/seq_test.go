package par_test

import (
	"context"
	"iter"
	"slices"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

var mappers = map[string]func(context.Context, iter.Seq[int], func(int) int, ...par.Option) iter.Seq2[int, error]{
	"ordered":   par.MapSeq[int, int],
	"unordered": par.MapSeqUnordered[int, int],
}

// endless counts from 0 for as long as it is asked to.
type endless struct {
	read  atomic.Int64
	ended atomic.Bool
}

func (e *endless) all(yield func(int) bool) {
	defer e.ended.Store(true)
	for yield(int(e.read.Add(1) - 1)) {
		continue
	}
}

func TestSeqFormsMatchASerialLoop(t *testing.T) {
	property(t, 3001, func(ctx context.Context, t *rapid.T, items []int) {
		indices, lookUp := slices.Values(upTo(len(items))), func(i int) int { return items[i] }
		got, err := collect(par.MapSeq(ctx, indices, lookUp))
		require.NoError(t, err)
		same(t, items, got)

		got, err = collect(par.MapSeqUnordered(ctx, indices, identity))
		require.NoError(t, err)
		same(t, upTo(len(items)), sorted(got))

		got = make([]int, len(items))
		require.NoError(t, par.ForEachSeq(ctx, indices, func(i int) { got[i] += items[i] }))
		same(t, items, got)
	})
}

func TestLeavingAnEndlessSequence(t *testing.T) {
	const wanted, mostAhead = 20_000, 8 * 1024
	everywhere(t, func(ctx context.Context, t *testing.T) {
		for name, mapSeq := range mappers {
			consume := func(ctx context.Context) error {
				var source endless
				var consumed int64
				for _, err := range mapSeq(ctx, source.all, identity) {
					if consumed++; err != nil || consumed == wanted || source.read.Load()-consumed > mostAhead {
						break
					}
				}
				assert.EqualValues(t, wanted, consumed, name)
				assert.True(t, source.ended.Load(), name)
				return nil
			}
			assert.NoError(t, consume(ctx))
			inTask(ctx, t, consume)
		}
	})
}

func TestExpensiveItemsAreReadOnlyALittleAhead(t *testing.T) {
	ctx, _ := open(t, 2)
	var source endless
	var finished atomic.Int64
	err := par.TryForEachSeq(ctx, source.all, func(ctx context.Context, i int) error {
		if i == 50 {
			return errBody
		}
		defer finished.Add(1)
		assert.LessOrEqual(t, source.read.Load()-finished.Load(), int64(2*8))
		return sched.Sleep(ctx, time.Millisecond)
	})
	assert.Same(t, errBody, err)
	assert.True(t, source.ended.Load())
}

func TestNoItemWaitsForTheNext(t *testing.T) {
	everywhere(t, func(ctx context.Context, t *testing.T) {
		const burst, n = 3000, 3050 // the burst makes the batches long
		for _, mapSeq := range mappers {
			inTask(ctx, t, func(ctx context.Context) error {
				answers := make(chan struct{}, n)
				dialogue := func(yield func(int) bool) {
					for i, answered := 0, 0; i < n && yield(i); i++ {
						for ; i >= burst && answered <= i; answered++ {
							<-answers
						}
					}
				}
				for _, err := range mapSeq(ctx, dialogue, identity) {
					assert.NoError(t, err)
					answers <- struct{}{}
				}
				return nil
			})
		}
	})
}

func TestUnorderedResultsPassASlowItem(t *testing.T) {
	ctx, _ := open(t, 2)
	var overtaken lock.Event
	var got []int
	for i, err := range par.TryMapSeqUnordered(ctx, slices.Values(upTo(2)), func(ctx context.Context, i int) (int, error) {
		if i == 0 {
			return i, overtaken.Wait(ctx)
		}
		return i, nil
	}) {
		require.NoError(t, err)
		got = append(got, i)
		overtaken.Set()
	}
	assert.Equal(t, []int{1, 0}, got)
}

func TestPanicsAroundAPipeline(t *testing.T) {
	ctx, _ := open(t, 2)
	broken := func(yield func(int) bool) { yield(0); panic("in the sequence") }
	assert.Equal(t, "in the sequence", panicOf(t, func() { _ = par.ForEachSeq(ctx, broken, func(int) {}) }).Value)

	var source endless
	assert.PanicsWithValue(t, "in the consumer", func() {
		for _, err := range par.MapSeq(ctx, source.all, identity) {
			require.NoError(t, err)
			panic("in the consumer")
		}
	})
	assert.True(t, source.ended.Load())
}

func TestASequenceThatEndsOnCancellationIsNotASuccess(t *testing.T) {
	ctx, _ := open(t, 1)
	ctx, cancel := context.WithCancelCause(ctx)
	watching := func(yield func(int) bool) {
		if yield(0) {
			<-ctx.Done()
		}
	}
	assert.Same(t, errGivenUp, par.ForEachSeq(ctx, watching, func(int) { cancel(errGivenUp) }))
}

func TestASequenceIsNoSuccessIfItSawTheCancellationFirst(t *testing.T) {
	ctx, _ := open(t, 1)
	ctx, cancel := testenv.WithUnheardCancel(ctx)
	givingUp := func(func(int) bool) { cancel(errGivenUp) }
	assert.Same(t, errGivenUp, par.ForEachSeq(ctx, givingUp, func(int) {}))
}

func TestAnEndlessSequenceSharesItsWorker(t *testing.T) {
	ctx, rt := open(t, 1)
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	assert.ErrorIs(t, par.ForEachSeq(ctx, new(endless).all, func(i int) {
		if i == testenv.Scaled(10_000) {
			assert.NoError(t, rt.Apply(func(*sched.Task) { cancel() }))
		}
	}), context.Canceled)
}

func TestAMappedSequenceCanBeRangedOverTwice(t *testing.T) {
	results := par.MapSeq(t.Context(), slices.Values(upTo(100)), identity)
	for range 2 {
		got, err := collect(results)
		require.NoError(t, err)
		same(t, upTo(100), got)
	}
}
