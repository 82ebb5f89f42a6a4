package measure

import (
	"flag"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// A fakeLock drives an estimate as a Meter does, on a clock and probes of its own.
type fakeLock struct {
	holdEstimate
	random           *rand.Rand
	now, probeAt     int64
	number           int64
	trulyHeld, timed int64
}

func newFakeLock(seed uint64) *fakeLock {
	l := &fakeLock{random: rand.New(rand.NewPCG(seed, 1))}
	l.rand.Seed(seed, 2)
	return l
}

func (l *fakeLock) sighting() sighting {
	if l.phase != inRun || l.probeAt > l.now {
		return sighting{}
	}
	return sighting{l.probeAt, true}
}

func (l *fakeLock) cycle(hold, gap time.Duration) {
	l.number++
	if seen := l.sighting(); l.phase != inRun || l.number >= l.due || seen.at != 0 {
		if !l.acquire(l.number, l.now, seen) && l.probeAt <= l.now {
			l.probeAt = l.now + 1 + min(int64(l.random.ExpFloat64()*float64(meanProbeDelay)), int64(maxProbeDelay))
		}
	}
	l.now += int64(hold)
	l.trulyHeld += int64(hold)
	if seen := l.sighting(); l.phase == inTimedHold || seen.at != 0 {
		l.timed++
		l.release(l.number, l.now, seen)
	}
	l.now += int64(gap)
}

// A mix is brief cycles, with a long hold and a long gap in every so many.
type mix struct {
	hold, gap         time.Duration
	every             int
	longHold, longGap time.Duration
	gapAt             int // its place in the period; the long hold's is 0
	periodic, varied  bool
}

func (m mix) run(l *fakeLock, span time.Duration) {
	vary := func(d time.Duration) time.Duration {
		if m.varied {
			return time.Duration(l.random.ExpFloat64() * float64(d))
		}
		return d
	}
	for i, end := 0, l.now+int64(span); l.now < end; i++ {
		hold, gap, place := m.hold, m.gap, i%m.every
		if !m.periodic {
			place = l.random.IntN(m.every)
		}
		if place == 0 {
			hold += m.longHold
		}
		if place == m.gapAt {
			gap += m.longGap
		}
		l.cycle(vary(hold), vary(gap))
	}
}

func randomMix(random *rand.Rand) mix {
	pick := func(among ...time.Duration) time.Duration { return among[random.IntN(len(among))] }
	const us, ms = time.Microsecond, time.Millisecond
	m := mix{hold: pick(20, 200, 2*us), gap: pick(20, 200, 5*us), every: int(pick(2, 16, 100, 512, 1000, 10_000))}
	m.longHold, m.longGap = pick(0, 5*us, 50*us, 200*us, ms, 30*ms), pick(0, 0, 5*us, 200*us, 30*ms)
	m.gapAt, m.periodic, m.varied = random.IntN(2)*m.every/2, random.IntN(2) == 0, random.IntN(2) == 0
	return m
}

// span is long enough for the mix to show what it is.
func (m mix) span() time.Duration {
	period := time.Duration(m.every)*(m.hold+m.gap) + m.longHold + m.longGap
	return max(min(1000*period, 10*time.Second), min(time.Second, 2_000_000*period/time.Duration(m.every)))
}

var mixes = flag.Uint64("mixes", 12, "how many random mixes of holds to try")

func TestHoldTimeIsWithinATenthForAnyMix(t *testing.T) {
	for seed := range *mixes {
		l := newFakeLock(seed)
		m := randomMix(l.random)
		m.run(l, m.span())
		assert.InEpsilon(t, l.trulyHeld, l.total(), 0.1, "seed %d: %+v", seed, m)
		require.LessOrEqual(t, l.total(), l.now, "seed %d", seed)
	}
}

func TestRareLongHoldsCountWhateverTheirPeriod(t *testing.T) {
	for _, every := range []int{100, maxMeanSkip, 2 * maxMeanSkip, 100_000} {
		l := newFakeLock(1)
		mix{hold: 20, gap: 20, every: every, longHold: time.Duration(every) * 200, periodic: true}.run(l, 100*time.Millisecond)
		require.InEpsilon(t, l.trulyHeld, l.total(), 0.1, "one in %d", every)
	}
}

func TestOneLongEventIsTakenForWhatItIs(t *testing.T) {
	brief := mix{hold: 20, gap: 20, every: 1}
	for seed := range uint64(10) {
		l := newFakeLock(seed)
		brief.run(l, time.Millisecond)
		l.cycle(50*time.Millisecond, 20)
		brief.run(l, time.Millisecond)
		l.cycle(20, time.Hour)
		brief.run(l, time.Millisecond)
		require.InEpsilon(t, l.trulyHeld, l.total(), 0.01, "seed %d", seed)
	}
}

func TestHoldTimeFollowsAProgramThatChanges(t *testing.T) {
	const settling = int64(meanProbeDelay) // one run can straddle the change
	l := newFakeLock(1)
	for _, m := range []mix{
		{hold: 20, gap: 200, every: 1},
		{hold: time.Millisecond, gap: time.Millisecond, every: 1},
		{hold: 200, gap: 20, every: 1},
		{hold: 20, gap: 5 * time.Microsecond, every: 1},
		{hold: 5 * time.Microsecond, gap: 20, every: 1},
	} {
		held, estimated := l.trulyHeld, l.total()
		m.run(l, 100*time.Millisecond)
		require.InDelta(t, l.trulyHeld-held, l.total()-estimated, float64(max((l.trulyHeld-held)/10, settling)), "%+v", m)
	}
}

func TestTimingIsRareUnlessHoldsAreLong(t *testing.T) {
	for hold, oneIn := range map[time.Duration]int64{20: 500, time.Microsecond: 20, 50 * time.Microsecond: 1} {
		l := newFakeLock(1)
		mix{hold: hold, gap: 20, every: 1}.run(l, 1_000_000*hold/time.Duration(1000/oneIn))
		require.InEpsilon(t, l.number/oneIn, l.timed-freeCycles+freeCycles/oneIn, 0.6, hold)
	}
}
