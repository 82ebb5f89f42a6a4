package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"time"

	"github.com/spindle/spindle/bench/internal/quota"
	"github.com/spindle/spindle/bench/internal/work"
)

// The workloads of this file hold Spindle's default settings against the best of a grid.
//
// The fastest of many noisy rows is faster than its settings deserve. So heats choose
// the winner, their samples are dropped, and it meets the defaults in fresh rounds.

const tunedName = "spindle-tuned"

// A condition is what else limits the program.
type condition struct {
	workload, about string
	quota, pair     bool
}

var (
	plain      = condition{workload: "defaults", about: "alone"}
	underQuota = condition{workload: "defaults-quota", about: "under a quota of half the CPUs", quota: true}
	inPair     = condition{workload: "defaults-pair", about: "beside a copy with the same settings", pair: true}
)

// grid returns the settings that are tried, as flags.
func (on condition) grid() []string {
	half := fmt.Sprint("--threads=", max(runtime.NumCPU()/2, 1))
	if on.quota { // which by default halves the workers, and leaves them unpinned
		return []string{
			"--bind=balanced", "--idle=spin", "--idle=sleep",
			"--threads=all", "--threads=all --bind=balanced", "--threads=all --idle=sleep",
		}
	}
	return []string{"--bind=none", "--idle=spin", "--idle=sleep", "--bind=none --idle=sleep", half, half + " --bind=none", half + " --idle=spin"}
}

// tunable returns a case of each workload, cut to a tenth of a second or so, since
// each is run a hundred times.
func tunable(given *sizes) []benchCase {
	s := *given
	s.tasks, s.trickleTasks, s.silence = min(s.tasks, 500_000), min(s.trickleTasks, 15), min(s.silence, time.Millisecond)
	s.locksDepth, s.heldPercents = min(s.locksDepth, 11), s.heldPercents[len(s.heldPercents)/2:][:1]
	s.utsTrees, s.utsDepth = []string{"T1"}, min(cmp.Or(s.utsDepth, 8), 8)
	s.mutexPairs, s.skynetDepth, s.queens = min(s.mutexPairs, 2_000_000), min(s.skynetDepth, 5), min(s.queens, 12)
	s.loopItems, s.matrixSide, s.sortItems = min(s.loopItems, 3_000_000), min(s.matrixSide, 512), min(s.sortItems, 1_000_000)
	s.allocDepth, s.liveMegabytes, s.longDepth = min(s.allocDepth, 11), s.liveMegabytes[:1], min(s.longDepth, 4)
	s.trips, s.grains = min(s.trips, 1000), s.grains[len(s.grains)/2:][:1]
	s.suspended, s.sleepers, s.sleep = min(s.suspended, 10_000), min(s.sleepers, 200), min(s.sleep, 20*time.Millisecond)
	return slices.Concat(
		treeCases(&s), flatCases(&s), chainCases(&s), locksCases(&s), utsCases(&s), trickleCases(&s), mutexCases(&s)[1:], fibCases(&s),
		skynetCases(&s), queensCases(&s), loopCases(&s)[1:], matmulCases(&s), sortCases(&s)[:1], allocCases(&s), longCases(&s),
		roundTripCases(&s), grainCases(&s), suspendedCases(&s), sleepersCases(&s),
	)
}

func (on condition) cases(s *sizes) (cases []benchCase) {
	for _, c := range tunable(s) {
		if from, _, _ := strings.Cut(c.Name, "/"); !slices.Contains(s.tuned, from) {
			continue
		}
		c.Name, c.About, c.on = on.workload+"/"+c.Name, c.About+"; "+on.about, &on
		c.only, c.workers, c.pace = []string{spindleName, tunedName}, func([]int) []int { return []int{runtime.NumCPU()} }, doubleRounds
		cases = append(cases, c)
	}
	return cases
}

var tunableWorkloads = strings.Fields(
	"tree flat chain locks uts trickle mutex fib skynet nqueens loop matmul sort alloc long roundtrip grain suspended sleepers")

// measureTuned is measure for a case with a condition.
func (r *result) measureTuned(ctx context.Context, cfg *config) (err error) {
	if r.on.quota && len(r.Rows) > 0 {
		group, refused := quota.New(float64(runtime.NumCPU()) / 2)
		for _, row := range r.Rows {
			if row.command = group.Command(row.command); refused != nil {
				row.Status, row.Reason = cannotRun, refused.Error()
			}
		}
		if refused != nil {
			return nil
		}
		defer func() { err = errors.Join(err, group.Remove()) }()
	}
	if tuned := r.find(tunedName, r.Workers[0]); tuned != nil {
		if err := tuned.pickSettings(ctx, cfg); err != nil {
			return err
		}
	}
	return r.takeTurns(ctx, cfg, r.Rows, r.pace.rounds(cfg))
}

// pickSettings runs the heats: two rounds for the whole grid, and three more for its best three.
func (r *row) pickSettings(ctx context.Context, cfg *config) error {
	var field []*row
	for _, settings := range r.of.on.grid() {
		entrant := *r
		entrant.Settings, entrant.leastRounds = settings, math.MaxInt
		field = append(field, &entrant)
	}
	for _, rounds := range []int{min(cfg.rounds, 2), min(cfg.rounds-1, 3)} {
		if err := r.of.takeTurns(ctx, cfg, field, rounds); err != nil {
			return err
		}
		if i := slices.IndexFunc(field, func(entrant *row) bool { return entrant.Status != healthy }); i >= 0 {
			r.Status, r.Reason = field[i].Status, field[i].Settings+": "+field[i].Reason
			return nil
		}
		slices.SortStableFunc(field, func(a, b *row) int { return cmp.Compare(a.cost(), b.cost()) })
		field = field[:3]
	}
	r.Settings = field[0].Settings
	return nil
}

// cost is the time, or the CPU used by a job that mostly sleeps.
func (r *row) cost() float64 {
	if r != nil && r.of.Job.Kind == work.Outside && r.of.Job.Gap > 0 {
		return r.tricklePercent()
	}
	return r.nanoseconds()
}

// environment returns the row's settings as variables, in place of any that the user has.
func (r *row) environment() []string {
	env := []string{ownWorkersVariable + "=1", "GOMAXPROCS=", "SPINDLE_CONFIG=", "SPINDLE_THREADS=", "SPINDLE_BIND=", "SPINDLE_IDLE="}
	for flag := range strings.FieldsSeq(r.Settings) {
		name, value, _ := strings.Cut(strings.TrimPrefix(flag, "--"), "=")
		env = append(env, "SPINDLE_"+strings.ToUpper(name)+"="+value)
	}
	return env
}

// launch takes one sample of the row.
func (r *row) launch(ctx context.Context, timeout time.Duration) (s sample, err error) {
	c := &r.of.benchCase
	if c.on == nil {
		return launch(ctx, r.command, r.Workers, c, timeout, nil)
	}
	if c.on.pair {
		stop, failure := startNeighbour(ctx, r, timeout)
		if failure != nil {
			return sample{}, failure
		}
		defer func() { err = cmp.Or(err, stop()) }()
	}
	return launch(ctx, r.command, r.Workers, c, timeout, r.environment())
}
