package main

import (
	"slices"
	"time"
)

// targetRounds is the fewest rounds for a row that a target rests on: enough
// for the median to pass over one disturbed run.
const targetRounds = 3

// A pace says how many rounds a case is worth.
type pace int

const (
	everyRound   pace = iota
	halfRounds        // a sample is long enough to even out the noise by itself
	doubleRounds      // its samples are short, and its two rows often differ only by noise
	tripleRounds      // its target is a few percent, which is less than the noise
	withinBudget      // a sample is so long that one may have to do
)

func (p pace) rounds(cfg *config) int {
	switch {
	case cfg.all:
		return cfg.rounds
	case p == halfRounds:
		return max(cfg.rounds/2, min(cfg.rounds, targetRounds))
	case p == doubleRounds && cfg.rounds >= targetRounds:
		return 2 * cfg.rounds
	case p == tripleRounds && cfg.rounds >= targetRounds:
		return 3 * cfg.rounds
	default:
		return cfg.rounds
	}
}

func (r *result) leastRounds(who *contender, cfg *config) int {
	switch {
	case cfg.all || r.on != nil || cfg.targetsOnly && r.pace != withinBudget:
		return r.pace.rounds(cfg)
	case targetsRead(r.Name, who.name) && r.pace != withinBudget:
		return targetRounds
	default:
		return 1
	}
}

func (r *row) wantsRound(budget time.Duration) bool {
	return r.Status == healthy && (len(r.Samples) < r.leastRounds || r.spent < budget)
}

// settled reports whether a peer's row is too slow and too far from mattering to be worth another round.
func (r *row) settled() bool {
	const (
		slowSample = 200 * time.Millisecond
		wideMargin = 1.3
	)
	rounds := len(r.Samples)
	switch {
	case r.who.role != peer || rounds < 2:
		return false
	case r.of.Workload == grainName:
		// Its best round counts, so that a disturbance cannot stop it at a poor figure.
		return r.of.efficiency(r.Contender, r.Workers)*r.nanoseconds()/slices.Min(r.times()) < efficiencyMarks[0]/3
	case rounds < targetRounds || r.spent < time.Duration(rounds)*slowSample:
		return false
	default:
		return slices.Equal(r.outcomesIfSlower(wideMargin), r.outcomesIfSlower(1/wideMargin))
	}
}

// outcomesIfSlower judges the row's case as if its times were multiplied by a factor.
func (r *row) outcomesIfSlower(factor float64) []outcome {
	measured := r.Samples
	defer func() { r.Samples = measured }()
	r.Samples = slices.Clone(measured)
	for i := range r.Samples {
		s := &r.Samples[i]
		s.Run.Wall, s.Trip = time.Duration(factor*float64(s.Run.Wall)), time.Duration(factor*float64(s.Trip))
	}
	var outcomes []outcome
	for _, v := range judge(targets, []*result{r.of}) {
		outcomes = append(outcomes, v.Outcome)
	}
	return outcomes
}
