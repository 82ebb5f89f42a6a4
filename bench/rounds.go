package main

import (
	"context"
	"fmt"
	"slices"
	"time"
)

// plan lays out the rows of a case, with no samples yet.
func plan(workloadName string, c benchCase, cfg *config) *result {
	r := &result{Workload: workloadName, benchCase: c, Workers: cfg.workers}
	if c.workers != nil {
		r.Workers = c.workers(cfg.workers)
	}
	r.Want, r.Tasks = c.Job.Want()
	for _, who := range cfg.contenders {
		if !c.admits(who) || cfg.targetsOnly && !targetsRead(c.Name, who.name) {
			continue
		}
		counts := r.Workers
		if who.oneWorker {
			counts = []int{1}
		}
		for _, workers := range counts {
			r.Rows = append(r.Rows, r.planRow(who, workers, cfg))
		}
	}
	return r
}

func (c *benchCase) admits(who *contender) bool {
	if c.only != nil {
		return slices.Contains(c.only, who.name)
	}
	return !who.onRequest && who.enters(c.Job.Kind)
}

func (r *result) planRow(who *contender, workers int, cfg *config) *row {
	row := &row{Contender: who.name, Workers: workers, Status: healthy, who: who, of: r, leastRounds: r.leastRounds(who, cfg)}
	askedFor := cfg.all || cfg.targetsOnly || len(cfg.contenders) < len(contenders)
	var err error
	row.command, err = who.command()
	switch kind := r.Job.Kind; {
	case who.unable[kind] != "":
		row.Status, row.Reason = cannotRun, who.unable[kind]
	case !who.implements(kind):
		row.Status, row.Reason = leftOut, who.whyUnwritten(kind)
	case who.optional[kind] != "" && !askedFor:
		row.Status, row.Reason = leftOut, who.optional[kind]+"; -all runs it"
	case err != nil:
		row.Status, row.Reason = missing, err.Error()
	}
	return row
}

func (r *result) measure(ctx context.Context, cfg *config) error {
	if r.on != nil {
		return r.measureTuned(ctx, cfg)
	}
	return r.takeTurns(ctx, cfg, r.Rows, r.pace.rounds(cfg))
}

// takeTurns gives the rows a sample each in turn, so that a drift in the
// machine's speed falls on them all alike.
func (r *result) takeTurns(ctx context.Context, cfg *config, rows []*row, rounds int) error {
	for round := range rounds {
		for i := range rows {
			row := rows[(i+round)%len(rows)] // nobody always goes first
			if !row.wantsRound(cfg.budget) || !cfg.all && row.settled() {
				continue
			}
			start := time.Now()
			s, err := row.launch(ctx, cfg.timeout)
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			row.spent += time.Since(start)
			switch {
			case err != nil:
				row.Status, row.Reason = failed, err.Error()
			case s.Answer != r.Want:
				row.Status, row.Reason = wrongAnswer, fmt.Sprintf("got %+v, want %+v", s.Answer, r.Want)
			default:
				row.Samples = append(row.Samples, s)
			}
		}
	}
	return nil
}
