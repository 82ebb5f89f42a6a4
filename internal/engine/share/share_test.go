package share_test

import (
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spindle/spindle/internal/engine/share"
)

const (
	ms     = int64(time.Millisecond)
	second = int64(time.Second)
)

// A worker runs tasks of fixed lengths on a clock of its own.
type worker struct {
	share.Arbiter
	lengths []int64
	now     int64
	ran     []interval
}

type interval struct {
	class    int
	from, to int64
}

func newWorker(priorities, weights []int, lengths ...int64) *worker {
	return &worker{Arbiter: share.NewArbiter(share.Rank(priorities, weights)), lengths: lengths}
}

func (w *worker) turn(wanting share.Set) (class int) {
	turn, from := w.Begin(wanting, 0, w.now), w.now
	for w.now < turn.Until {
		w.now += w.lengths[turn.Class]
	}
	w.ran = append(w.ran, interval{turn.Class, from, w.now})
	return turn.Class
}

func (w *worker) serve(wanting share.Set, span int64) {
	for end := w.now + span; w.now < end; {
		w.turn(wanting)
	}
}

func (w *worker) timeOf(class int, from, to int64) (nanos float64) {
	for _, s := range w.ran {
		if s.class == class {
			nanos += float64(max(min(s.to, to)-max(s.from, from), 0))
		}
	}
	return nanos
}

func TestWeightsHoldOverAnySecond(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		length := rapid.OneOf(rapid.Just(10*ms), rapid.Just(ms/10), rapid.Int64Range(ms/10, 10*ms))
		w := newWorker([]int{0, 0}, []int{3, 1}, length.Draw(t, "first"), length.Draw(t, "second"))
		// Neither class gains or loses by what the other did alone.
		w.serve(share.Only(rapid.IntRange(0, 1).Draw(t, "alone")), rapid.Int64Range(0, second).Draw(t, "for"))
		start := w.now
		w.serve(0b11, 2*second)
		from := start + rapid.Int64Range(0, second).Draw(t, "from")
		require.InEpsilon(t, 3, w.timeOf(0, from, from+second)/w.timeOf(1, from, from+second), 0.1)
	})
}

func TestLowerPrioritiesShareATwentieth(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		length := rapid.Int64Range(ms/10, 10*ms)
		w := newWorker([]int{5, 0, -5}, []int{1, 10000, 1}, length.Draw(t, "high"), length.Draw(t, "middle"), length.Draw(t, "low"))
		w.serve(0b111, 5*second)
		require.Zero(t, w.timeOf(1, 0, 19*ms)+w.timeOf(2, 0, 19*ms))
		require.InEpsilon(t, 0.05, (w.timeOf(1, 0, w.now)+w.timeOf(2, 0, w.now))/float64(w.now), 0.1)
		for class := 1; class <= 2; class++ {
			require.Positive(t, w.timeOf(class, 2*second, 3*second))
		}
	})
}

func TestWhatHasJustBecomeUrgentGoesFirst(t *testing.T) {
	for turns := range 50 { // at every point of the lower classes' rhythm
		w := newWorker([]int{1, 0, -1}, []int{1, 1, 1}, ms, ms, ms)
		for range turns {
			w.turn(0b110)
		}
		require.Equal(t, 0, w.turn(0b111), "after %d turns", turns)
	}
}

func TestATurnGoesToAClassThatMayHaveIt(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		n := rapid.SampledFrom([]int{1, 3, share.MaxClasses}).Draw(t, "classes")
		priorities := rapid.SliceOfN(rapid.IntRange(-2, 2), n, n).Draw(t, "priorities")
		a := share.NewArbiter(share.Rank(priorities, rapid.SliceOfN(rapid.IntRange(1, 10000), n, n).Draw(t, "weights")))
		var now int64
		for range 20 {
			open := share.Only(rapid.IntRange(0, n-1).Draw(t, "open"))
			wanting := open | share.Set(rapid.Uint64().Draw(t, "wanting"))>>(64-n)
			skip := share.Set(rapid.Uint64().Draw(t, "skip")) &^ open
			now += rapid.Int64Range(0, 100*ms).Draw(t, "later")
			require.Contains(t, slices.Collect((wanting &^ skip).All()), a.Begin(wanting, skip, now).Class)
		}
	})
}

func TestASkippedClassKeepsItsClaim(t *testing.T) {
	w := newWorker([]int{0, 0}, []int{1, 1}, 10*ms, ms)
	require.Equal(t, 0, w.turn(0b11))
	require.Equal(t, 0, w.Begin(0b11, 0b10, w.now).Class)
	start := w.now
	w.serve(0b11, 10*ms)
	require.Zero(t, w.timeOf(0, start, w.now))
}
