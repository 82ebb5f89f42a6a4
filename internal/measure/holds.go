package measure

// This file estimates for how long a lock was held, without reading the clock at
// each hold.
//
// A lock's life is a series of cycles: a hold, and the gap until the next. Some
// cycles are timed, at random. Between them lie runs of untimed cycles, of which
// only the number and the total time are known. That is enough to split a run:
//
//   - Its usual part is the number of cycles times the usual cycle, and the usual
//     hold says how much of that was held.
//   - Any excess over that is a long event, a hold or a gap. So long events are
//     found and measured however rare they are, and sampling need only tell which
//     share of them are holds: a ratio estimate, stratified by the size of the excess.
//
// The share comes from the timed cycles that were long, and from probes (probe.go),
// which sight the long events that are too rare for those.

import (
	"math"
	"math/bits"
	"math/rand/v2"
	"time"
)

// Timing a cycle takes about 0.3 µs. It is paid for by a price's worth of time.
const (
	heldPrice  = float64(24 * time.Microsecond)
	gapPrice   = float64(64 * time.Microsecond)
	doubtPrice = float64(3 * time.Microsecond) // an excess that may as well be a hold as a gap

	freeCycles  = 1024 // a lock's first cycles are all timed
	maxMeanSkip = 1024
	// maxEarned bounds the timings that one event pays for. Probes see to the longer
	// ones, and a rest or a preemption should not make a lock slow.
	maxEarned = 64
	// rateWindow is how far back the rate of sampling looks. It is long, so that the
	// rate is the same in every phase of a periodic program.
	rateWindow = float64(50 * time.Millisecond)

	// The usual is an average of about memory values, and judges others once it has settled.
	memory, settled = 32, 4
	// So many long ones in a row are the new usual. Most runs can be long by chance.
	maxLongCycles, maxLongRuns = 8, 256

	// minLong is the least that stands out from the cost of timing.
	minLong = float64(time.Microsecond)
	// probeDelay is the mean time from any instant to the next probe.
	probeDelay = float64(meanProbeDelay)
)

type holdPhase uint8

const (
	inTimedGap holdPhase = iota
	inTimedHold
	inRun
)

// A holdEstimate is told of the acquisitions and releases that its sampling asks for,
// and of those that follow a sighting. Times are nanoseconds.
type holdEstimate struct {
	phase holdPhase
	since int64 // when the phase began
	first int64 // the acquisition with which it began
	due   int64 // the acquisition that ends the run
	rand  rand.PCG

	// The timed cycle.
	drawn           bool // it was chosen at random, and so stands for others
	hold            float64
	runCycles, over float64 // of the run before it: the length, and the time over the usual

	held      float64 // all but the strata's part
	strata    [4]stratum
	beforeGap stratum // the excess of runs that a probe ended in a gap, up to the probe

	usual   usual
	carried float64 // usual holds that did not fit into their run

	recent   struct{ cycles, timings float64 } // and the timings that they have paid for
	meanSkip float64                           // 0 while all cycles are timed
}

// usual holds moving averages over the runs without an excess.
type usual struct {
	hold, gap     float64 // as timed
	timed, weight float64 // how many cycles those are from, and stand for
	time, cycles  float64 // of whole runs; their ratio is free of the cost of timing

	longCycles, longRuns int // in a row
}

// A stratum is the excesses of about one size.
type stratum struct {
	excess         float64
	seenHeld, seen float64 // the time that the sightings of holds stand for, and all sightings
	sightings      float64
	heldShare      float64
}

func (e *holdEstimate) stratumOf(excess float64) *stratum {
	const unit, widthBits = 4 * time.Microsecond, 3 // up to 16 µs, 128 µs, 1 ms, and more
	return &e.strata[min(bits.Len64(uint64(excess)/uint64(unit))/widthBits, len(e.strata)-1)]
}

// doubt is 1 while an excess is as likely to be a hold as a gap, and falls towards 0
// as one kind prevails.
func (s *stratum) doubt() float64 {
	share := (s.heldShare*s.sightings + 1) / (s.sightings + 2)
	return 4 * share * (1 - share)
}

// A sighting is an instant since which the lock has not been taken or released.
// The zero value is none.
type sighting struct {
	at    int64
	probe bool // and not a waiter, who sees only holds
}

// total returns the time held so far, without a hold in progress. It can fall a
// little, as the shares become better known.
func (e *holdEstimate) total() int64 {
	held := e.held + e.beforeGap.excess*e.beforeGap.heldShare
	for i := range e.strata {
		held += e.strata[i].excess * e.strata[i].heldShare
	}
	return int64(held)
}

// acquire takes the acquisition of the given number, and reports whether its hold is
// timed. If not, a run begins.
func (e *holdEstimate) acquire(number, now int64, seen sighting) (timed bool) {
	var skip int64
	if e.phase == inRun {
		e.endRun(number-e.first, now, seen, false)
		e.drawn = number >= e.due
	} else {
		skip = e.endCycle(number, float64(max(now-e.since, 0)))
	}
	e.since, e.first, e.due = now, number, number+skip
	if e.phase = inRun; skip == 0 {
		e.phase = inTimedHold
	}
	return skip == 0
}

// release takes the end of the hold of the given number. It returns the time for
// which that hold is known to have lasted.
func (e *holdEstimate) release(number, now int64, seen sighting) (hold int64) {
	hold = max(now-max(e.since, seen.at), 0)
	if e.phase == inRun {
		e.endRun(number-e.first+1, now, seen, true)
		if e.drawn = false; seen.at == 0 {
			hold = 0
		}
	} else {
		e.held += float64(hold)
	}
	e.phase, e.since, e.hold = inTimedGap, now, float64(hold)
	return hold
}

// endCycle learns from a timed cycle, and returns how many to skip.
func (e *holdEstimate) endCycle(number int64, gap float64) (skip int64) {
	if e.drawn {
		e.learn(gap)
	}
	e.runCycles, e.over = 0, 0
	earned := e.hold/heldPrice + gap/gapPrice
	e.earn(1, e.hold+gap, earned)
	// After a long cycle the next is timed, for they may go on being long.
	if e.drawn = earned < 1 || e.meanSkip == 0; !e.drawn || number <= freeCycles {
		return 0
	}
	// Geometric, so that every cycle has the same chance whatever the pattern.
	return int64(-math.Log(1-float64(e.rand.Uint64()>>11)/(1<<53)) * e.meanSkip)
}

// learn judges the timed cycle as if it had been the last of the run before it, so
// that it tells of just those runs that are like that one.
func (e *holdEstimate) learn(gap float64) {
	u, cycles := &e.usual, e.runCycles+1
	longerHold, longerGap := e.hold-u.hold, gap-u.gap
	excess := e.over + longerHold + longerGap
	if u.timed < settled || !e.standsOut(excess, cycles) {
		u.longCycles, u.timed, u.weight = 0, u.timed+1, u.weight*(1-1.0/memory)+cycles
		u.hold, u.gap = u.hold+longerHold*cycles/u.weight, u.gap+longerGap*cycles/u.weight
		if e.meanSkip == 0 || u.cycles == 0 { // there are no runs to learn it from
			e.learnUsualRun(1, e.hold+gap)
		} else if longerHold > minLong+4*u.hold { // it is lost in a run, so runs must be shorter
			e.recent.timings += min(longerHold*cycles/doubtPrice, maxEarned)
		}
		return
	}
	e.sight(e.stratumOf(excess), longerHold, longerGap, cycles)
	if longerGap >= minLong {
		weight := cycles * -math.Expm1(-longerGap/probeDelay) // with the chance that a probe ends such a run
		e.add(&e.beforeGap, longerHold*weight, min(longerGap/2, probeDelay)*weight, true)
	}
	if u.longCycles++; longerHold+longerGap < minLong/8+(u.hold+u.gap)/4 {
		u.longCycles = 0
	} else if u.longCycles == maxLongCycles {
		e.forgetUsual()
	}
}

func (e *holdEstimate) usualCycle() float64 { return e.usual.time / max(e.usual.cycles, 1e-9) }

func (e *holdEstimate) standsOut(excess, cycles float64) bool {
	return excess >= minLong+cycles*e.usualCycle()/4
}

func (e *holdEstimate) learnUsualRun(cycles, span float64) {
	if cycles >= memory && span < cycles*e.usualCycle()/2 { // the usual has had long events in it
		e.usual.time, e.usual.cycles = 0, 0
	}
	e.usual.time += (span - e.usual.time) / memory
	e.usual.cycles += (cycles - e.usual.cycles) / memory
	e.usual.longRuns = 0
}

// forgetUsual has the usual learnt anew, because the program has slowed down.
func (e *holdEstimate) forgetUsual() { e.usual = usual{} }

// sight records a long hold or gap, or both. A stratum has only the events that no
// probe cuts short, so the weight is the chance of that over the chance of a sighting.
func (e *holdEstimate) sight(s *stratum, hold, gap, oneIn float64) {
	probes := max(hold+gap, 0) / probeDelay
	weight := math.Exp(-probes) / (1/oneIn + probes)
	e.add(s, hold*weight, gap*weight, max(hold, gap) >= minLong/4)
}

func (e *holdEstimate) add(s *stratum, held, free float64, long bool) {
	s.seenHeld, s.seen = s.seenHeld+held, s.seen+held+free
	if !long { // alone, it would be mostly the noise of timing
		return
	}
	s.heldShare = min(max(s.seenHeld, 0)/max(s.seen, 1), 1)
	const enough = 256
	if s.sightings++; s.sightings >= enough { // later sightings must not change the past
		e.held, s.excess = e.held+s.excess*s.heldShare, 0
	}
	if s.sightings == 4*enough { // programs change
		s.seenHeld, s.seen, s.sightings = s.seenHeld/2, s.seen/2, s.sightings/2
	}
	for i := 1; i < len(e.strata); i++ {
		if e.strata[i].sightings == 0 { // such an excess is likely several smaller ones
			e.strata[i].heldShare = e.strata[i-1].heldShare
		}
	}
}

// endRun splits the time of a run that has ended at a release, or else at an
// acquisition.
func (e *holdEstimate) endRun(count, now int64, seen sighting, atRelease bool) {
	cycles, span, known := float64(count), float64(max(now-e.since, 0)), 0.0
	if seen.at != 0 {
		known = min(float64(max(now-seen.at, 0)), span)
	}
	if known < minLong+2*e.usualCycle() { // the sighting was of no long event
		known = 0
	}
	e.runCycles, e.over = cycles, span-cycles*e.usualCycle()
	excess := known
	if e.usual.cycles > 0 && e.standsOut(e.over, cycles) {
		excess = max(e.over, known)
		if e.usual.longRuns++; e.usual.longRuns == maxLongRuns {
			e.forgetUsual()
		}
	} else if known == 0 {
		e.learnUsualRun(cycles, span)
	}

	e.carried += cycles * e.usual.hold
	held := min(e.carried, span-excess)
	e.carried = min(e.carried-held, memory*(span-excess))
	var timings float64
	switch sighted := known > 0; {
	case sighted && atRelease:
		if held += excess; seen.probe {
			e.sight(e.stratumOf(excess), excess, 0, 1+e.meanSkip)
		}
	case sighted:
		e.beforeGap.excess += excess - known
		e.sight(e.stratumOf(excess), 0, excess, 1+e.meanSkip)
	case excess > 0:
		s := e.stratumOf(excess)
		if s.excess += excess; excess > probeDelay/4 { // probes sight these often enough
			break
		}
		// Up to half of a run's usual time may be only the machine's unsteady pace.
		timings = max((excess-(span-excess)/2)*s.doubt()/doubtPrice, excess*s.heldShare/heldPrice)
	}
	e.held += held
	e.earn(cycles, span, timings+held/heldPrice+(span-held)/gapPrice)
}

// earn sets the rate of sampling to what the recent cycles have paid for.
func (e *holdEstimate) earn(cycles, span, timings float64) {
	r, keep := &e.recent, rateWindow/(rateWindow+span)
	r.cycles, r.timings = r.cycles*keep+cycles, r.timings*keep+min(timings, maxEarned)
	if e.meanSkip = min(r.cycles/max(r.timings, 1e-9), maxMeanSkip); e.meanSkip <= 1 {
		e.meanSkip = 0
	}
}
