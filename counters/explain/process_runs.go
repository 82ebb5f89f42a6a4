package explain

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/spindle/spindle/internal/text"
)

// A series is the runs of a process on one number of CPUs.
type series struct {
	inputs []Input
	timed  []int // indices, by wall time
	traced *Process
}

func (s *series) process(i int) *Process { return s.inputs[s.timed[i]].Process }

// extremes returns the least and the most of a figure. Of five repeats or more it
// leaves out the one at each end.
func (s *series) extremes(of func(*Process) float64) (least, most float64) {
	var values []float64
	for i := range s.timed {
		values = append(values, of(s.process(i)))
	}
	slices.Sort(values)
	trimmed := min(1, len(values)/5)
	return values[trimmed], values[len(values)-1-trimmed]
}

func wallOf(p *Process) float64 { return p.Wall }
func cpuOf(p *Process) float64  { return p.CPU }

func (r *Report) explainProcesses(inputs []Input) {
	byCPUs := map[int]*series{}
	var span *figures
	for i, in := range inputs {
		if !in.Process.valid() {
			r.note("%s is left out: it has no times of the process, as the others do.", text.Printable(cmp.Or(in.Source, fmt.Sprint("Run ", i+1))))
			continue
		}
		if f := read(in, i); f != nil && f.measuredSpan() {
			span = f
		}
		if !in.Process.Span {
			s := cmp.Or(byCPUs[in.Process.CPUs], &series{inputs: inputs})
			byCPUs[in.Process.CPUs], s.timed = s, append(s.timed, i)
		}
	}
	var accounts []*account
	var base *account
	var splits []*split
	for _, cpus := range slices.Sorted(maps.Keys(byCPUs)) {
		a := newAccount(byCPUs[cpus], base, span)
		base, accounts = cmp.Or(base, a), append(accounts, a)
		r.Runs = append(r.Runs, a.run())
		if a.counters != nil {
			splits = append(splits, a.counters)
		}
	}
	if base == nil {
		r.Verdict = undecided(findTheLine, "no run was timed")
		return
	}
	if len(accounts) > 1 {
		for i, a := range accounts {
			r.Runs[i].Efficiency, r.Runs[i].SpeedUp = a.efficiency(), a.efficiency()*float64(a.CPUs)
		}
		if base.CPUs > 1 {
			r.note("No run has one CPU, so the speed-up on %d is taken to be %[1]d.", base.CPUs)
		}
	}
	widest := accounts[len(accounts)-1]
	if widest.traced != nil && !widest.traced.Profile.Sampled {
		r.note("The trace has no CPU samples, so running code is seen only where Go preempted it. Record a CPU profile at the same time.")
	}
	if widest.counters != nil && widest.counters.task > widest.CPU/2 {
		r.Bound = bound(splits, r.credible(span))
	}
	r.Verdict = r.Runs[len(r.Runs)-1].Verdict
}

// Settled reports whether the timed runs among the inputs agree so well that more
// repeats would not change the answer.
func Settled(inputs ...Input) bool {
	byCPUs := map[int]*series{}
	for i, in := range inputs {
		if in.Process.valid() && in.Process.Timed() {
			s := cmp.Or(byCPUs[in.Process.CPUs], &series{inputs: inputs})
			byCPUs[in.Process.CPUs], s.timed = s, append(s.timed, i)
		}
	}
	counts := slices.Sorted(maps.Keys(byCPUs))
	if len(counts) < 2 {
		return true
	}
	return !newAccount(byCPUs[counts[len(counts)-1]], newAccount(byCPUs[counts[0]], nil, nil), nil).noisy()
}

func (a *account) run() Run {
	run := Run{
		Source: a.inputs[a.input].Source, Input: a.input, Workers: a.CPUs, OfProcess: true, Repeats: len(a.timed),
		Wall: a.Wall, WallMin: a.process(0).Wall, WallMax: a.process(len(a.timed) - 1).Wall, CPU: a.CPU,
		Busy: (a.time(Useful) + a.time(Interference)) / a.Wall, Split: a.list(),
	}
	if s := a.counters; s != nil {
		locks := s.locks()
		run.Tasks, run.MeanTask, run.Locks = int64(s.tasks()), ratio(s.task, s.tasks()), locks[:min(len(locks), locksShown)]
	}
	run.Verdict, run.Causes = a.judge()
	run.predict()
	return run
}

func (a *account) efficiency() float64 { return cmp.Or(a.base, a).total() / a.total() }

// noisy reports whether the repeats fall on both sides of a line that the verdict draws.
func (a *account) noisy() bool {
	if a.base == nil {
		return false
	}
	straddles := func(of func(*Process) float64, line float64) bool {
		least, most := a.extremes(of)
		baseLeast, baseMost := a.base.extremes(of)
		return least < line*baseMost && most > line*baseLeast && most*baseMost > inflated*least*baseLeast
	}
	return straddles(cpuOf, inflatedAccused) || straddles(wallOf, float64(a.base.CPUs)/float64(a.CPUs)/wellScaling)
}

// judge returns the verdict, and the causes that go with it.
func (a *account) judge() (Verdict, []Cause) {
	cpus := text.Count(a.CPUs, "CPU")
	if a.Wall < shortestRun {
		return undecided(runLonger, "the run took %s, so starting the process hides all else", text.Duration(a.Wall)), nil
	}
	// A program is judged by the time in which it had work and CPUs.
	machine := a.time(OtherProcess) + a.time(Oversubscribed)
	own := a.total() - a.time(NoWork) - machine
	if a.time(NoWork) > (1-listedShare)*a.total() {
		return undecided("Measure while it is under load.", "the process was idle: it used %.2f CPUs, and waited for requests, input or timers", a.CPU/a.Wall), nil
	}
	scales := a.base != nil && a.efficiency() >= wellScaling
	causes := a.causes(own)
	// On a busy machine a goroutine that has lost its CPU passes for a straggler, or holds up the collector.
	disturbed := machine >= disturbedShare*a.total()
	if disturbed {
		causes = slices.DeleteFunc(causes, func(c Cause) bool { return !c.Kind.ofTheMachine() && a.time(c.Kind) < disturbedAccused*own })
	}
	var worst, all float64
	var firm []Cause // which are worth listing even without a verdict
	for _, c := range causes {
		share := ratio(a.time(c.Kind), own)
		switch {
		case c.Kind.ofTheMachine():
			continue
		case c.Kind == Interference && a.growth > 0 && a.growth < inflatedAccused:
			share = 0
		case (c.Kind == Collector || c.Kind == SmallTasks) && (scales || a.CPUs == 1) && share < collectorAccused:
			share = 0 // the ordinary price of Go
		}
		if worst = max(worst, share); share > 0 {
			all += c.Cost
		}
		if share >= processAccused {
			firm = append(firm, c)
		}
	}
	unknown := a.time(Idle) + a.time(OffCPU)
	accused := worst >= processAccused || worst >= accusedShare && !scales && all >= (1-healthyShare)*own
	switch {
	case accused && worst*own/float64(a.CPUs) < hiccup:
		return undecided(runLonger, "the worst loss is %s for each CPU, which starting up can cost", text.Duration(worst*own/float64(a.CPUs))), firm
	case accused && worst*own >= unknown/2:
		return accuse(causes[0], cpus), causes
	case machine >= accusedShare*a.total() && machine > unknown:
		causes = slices.DeleteFunc(causes, func(c Cause) bool { return !c.Kind.ofTheMachine() })
		return accuse(causes[0], cpus), causes
	case unknown >= processAccused*own && a.traced == nil:
		return undecided(findTheLine, "the process used %.2f of %s. A lock, a serial phase or blocking calls may be the reason; times alone cannot tell which", a.CPU/a.Wall, cpus), firm
	case unknown >= processAccused*own:
		return undecided(runAgain, "for %s of the time CPUs were idle for a reason that the trace does not show", text.Percent(unknown/a.total())), firm
	case a.base == nil:
		v := noLossSeen(ratio(a.time(Useful), own), cpus)
		if a.time(NoWork) >= quietService*a.total() {
			v.Summary = fmt.Sprintf("No loss seen: the process used %.2f of %s, and had nothing more to do. No lock, blocking call or collection held it up.", a.CPU/a.Wall, cpus)
		}
		return v, nil
	case a.noisy():
		return undecided("Repeat it more often, with a larger problem or on a quieter machine.", "the repeats took from %s to %s on %s, and no difference stands out from that noise",
			text.Duration(a.process(0).Wall), text.Duration(a.process(len(a.timed)-1).Wall), cpus), nil
	case !scales:
		return undecided("Measure a longer run, on a quiet machine.", "%s give a speed-up of only %.2f, but no one cause stands out", cpus, a.efficiency()*float64(a.CPUs)), firm
	}
	return Verdict{Outcome: Healthy, Summary: fmt.Sprintf("Healthy: %s give a speed-up of %.2f, and no loss stands out.", cpus, a.efficiency()*float64(a.CPUs))}, nil
}
