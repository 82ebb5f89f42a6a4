package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/spindle/spindle/internal/text"
)

const locksShown = 10

// Runs explains runs of one program on the same problem, in any order. It never
// fails: where the counters are too few, the verdict says what to measure.
func Runs(inputs ...Input) *Report {
	r := &Report{Version: version, Runs: []Run{}}
	if slices.ContainsFunc(inputs, Input.needsProcessRules) {
		r.explainProcesses(inputs)
	} else {
		r.explainCounters(inputs)
	}
	return r
}

func (r *Report) explainCounters(inputs []Input) {
	var timed, withSpan []*figures
	for i, in := range inputs {
		switch f := read(in, i); {
		case f == nil && len(inputs) > 1:
			r.note("%s is left out: it does not tell the workers, the wall time and the time in tasks. %s", text.Printable(cmp.Or(in.Source, fmt.Sprint("Run ", i+1))), shows(in))
		case f == nil:
		case f.measuredSpan():
			withSpan = append(withSpan, f)
		default:
			timed = append(timed, f)
		}
	}
	if len(timed) == 0 {
		timed = withSpan
	}
	if len(timed) == 0 {
		r.Verdict = tooFew(inputs)
		return
	}
	var span *figures
	if len(withSpan) > 0 {
		span = median(withSpan, (*figures).parallelism)
	}
	splits := r.addRuns(timed, span)
	r.compare(splits)
	r.noteMissing(splits[len(splits)-1].figures)
	r.notePools(splits[len(splits)-1].figures)
	r.Verdict = r.Runs[len(r.Runs)-1].Verdict
	r.Bound = bound(splits, r.credible(span))
}

func (r *Report) note(format string, args ...any) {
	r.Notes = append(r.Notes, fmt.Sprintf(format, args...))
}

func (r *Report) addRuns(all []*figures, span *figures) (splits []*split) {
	byWorkers := map[int][]*figures{}
	for _, f := range all {
		byWorkers[f.workers] = append(byWorkers[f.workers], f)
	}
	var base *split
	for _, workers := range slices.Sorted(maps.Keys(byWorkers)) {
		repeats := byWorkers[workers]
		s := newSplit(median(repeats, func(f *figures) float64 { return f.elapsed() }), len(repeats), base)
		s.span, base = span, cmp.Or(base, s)
		locks := s.locks()
		run := Run{
			Source: s.source, Input: s.input, Workers: workers, Localities: len(s.members), Repeats: len(repeats),
			Wall: s.wall, WallMin: repeats[0].elapsed(), WallMax: repeats[len(repeats)-1].elapsed(), CPU: s.processCPU() + s.cpuOutside,
			Tasks: int64(s.tasks()), MeanTask: ratio(s.task, s.tasks()), Busy: s.work / s.wall,
			Split: s.list(), Locks: locks[:min(len(locks), locksShown)],
		}
		run.Verdict, run.Causes = s.judge(locks)
		if unlike(repeats) {
			run.Verdict, run.Causes = undecided("If the program changed between them, compare them with spindle diff.",
				"the runs on %s took from %s to %s and lose their time in different ways, so they are no repeats of one program",
				text.Count(workers, "worker"), text.Duration(run.WallMin), text.Duration(run.WallMax)), nil
		}
		run.predict()
		r.Runs, splits = append(r.Runs, run), append(splits, s)
	}
	return splits
}

// unlike reports whether runs, which are sorted by wall time, fall into a fast and a
// slow half with different shares of useful work, as before and after a change.
func unlike(runs []*figures) bool {
	if len(runs)%2 == 1 {
		return false // most are like the median
	}
	fast, slow := newSplit(runs[len(runs)/2-1], 1, nil), newSplit(runs[len(runs)/2], 1, nil)
	machine := slow.share(OtherProcess) + slow.share(Stolen) + slow.share(OffCPU)
	return slow.wall > listedSlowdown*fast.wall && fast.share(Useful)-slow.share(Useful)-machine > accusedShare
}

// median sorts the runs, and returns the middle one; of two, the lower.
func median[T any](runs []T, by func(T) float64) T {
	slices.SortStableFunc(runs, func(a, b T) int { return cmp.Compare(by(a), by(b)) })
	return runs[(len(runs)-1)/2]
}

// compare adds what shows only across runs, and what HPX's overhead means.
func (r *Report) compare(splits []*split) {
	first, last := splits[0], splits[len(splits)-1]
	if overhead := last.total() - last.task; !last.knowsOverhead() && overhead > last.wall {
		r.note("Overhead is all time outside tasks, summed over the workers, so it can pass the wall time: %s in tasks + %s = %d × %s.",
			text.Duration(last.task), text.Duration(overhead), last.workers, text.Duration(last.wall))
	}
	if cost := first.schedulingPerTask(); !first.knowsOverhead() && cost > 0 {
		r.note("Scheduling costs about %s a task, going by the run on one worker.", text.Duration(cost))
		if idle := last.parts[Idle]; idle > 0 {
			r.Notes[len(r.Notes)-1] += fmt.Sprintf(" So %s of the overhead on %d is idleness.", nearlyAll(idle/(last.total()-last.task)), last.workers)
		}
	}
	if len(splits) == 1 {
		return
	}
	least, most := r.Runs[0].Busy, r.Runs[0].Busy
	for i := range r.Runs {
		run := &r.Runs[i]
		run.SpeedUp = first.total() / run.Wall
		run.Efficiency = run.SpeedUp / float64(run.Workers)
		least, most = min(least, run.Busy), max(most, run.Busy)
	}
	if most < listedSlowdown*least && last.workers >= 2*first.workers {
		r.note("Between %.2f and %.2f workers are busy, however many there are.", least, most)
	}
	if first.workers > 1 {
		r.note("No run has one worker, so the speed-up on %d is taken to be %[1]d.", first.workers)
	}
}
