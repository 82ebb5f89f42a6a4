package explain

import (
	"fmt"

	"github.com/spindle/spindle/internal/text"
)

const (
	measureAll  = "Run the program with --explain, or with spindle scale, which record every counter that the rules read."
	runAgain    = "Run it again, or on a machine whose CPUs are its own."
	findTheLine = "spindle scale -- go run PACKAGE names the line."
	runLonger   = "Give it a problem that takes 0.2 s or more."
)

// judge returns the verdict, and the causes that go with it.
func (s *split) judge(locks []Lock) (Verdict, []Cause) {
	if s.wall < shortestRun {
		return undecided(runLonger, "the run took %s, so starting and waking the workers hide all else", text.Duration(s.wall)), nil
	}
	if s.parts[Useful] < listedShare*s.total() && s.share(Serial)+s.share(Idle) > 1-accusedShare {
		return undecided("Measure while it is under load. "+findTheLine, "the process was idle: it used %.2f CPUs, and waited for requests, input or timers", s.processCPU()/s.wall), nil
	}
	stolen := s.share(Stolen)
	if stolen >= mostStolen {
		return undecided(runAgain, "the hypervisor took %s of the time", text.Percent(stolen)), nil
	}
	causes := s.causes(locks)
	worst := 0.0
	for _, c := range causes {
		worst = max(worst, s.share(c.Kind)) // many small locks are one fault
	}
	unknown := max(s.share(Idle), s.share(OffCPU))
	useful := s.share(Useful)
	if s.measuredSpan() { // which is paid for in scheduling
		useful += s.share(Scheduling)
	}
	enough := healthyShare * (1 - stolen)
	sound := useful >= enough
	// Time that the rules cannot place does not count against the program.
	accused := worst >= accusedShare || worst > 0 && useful+unknown < enough
	switch {
	case unknown >= accusedShare && unknown > worst:
		return s.unexplained(), causes
	case accused && worst*s.wall < hiccup:
		return undecided(runLonger, "the worst loss is %s for each worker, which starting up or one interruption can cost", text.Duration(worst*s.wall)), causes
	case accused && stolen >= listedShare && worst < accusedShare+stolen: // a worker that stands still holds up others
		return undecided(runAgain, "the hypervisor took %s of the time, which may be the reason for the other losses", text.Percent(stolen)), causes
	case accused:
		return accuse(causes[0], text.Count(s.workers, "worker")), causes
	case !sound:
		return undecided("Measure a longer run, on several numbers of workers.", "only %s of the time is useful work, but no one cause stands out", text.Percent(s.share(Useful))), causes
	case !s.knowsCPU() && s.base == nil:
		return undecided("Compare with a run on another number of workers, or add /runtime/time/cpu-user and cpu-system.",
			"the workers were in tasks for %s of the time, but without CPU times a blocked task looks busy", text.Percent(s.share(Useful))), nil
	}
	v := Verdict{Outcome: Healthy, Summary: fmt.Sprintf("Healthy: %s of the time of %s is useful work.", text.Percent(s.share(Useful)), text.Count(s.workers, "worker"))}
	if s.base == nil {
		v = noLossSeen(s.share(Useful), text.Count(s.workers, "worker"))
	}
	if stolen >= listedShare {
		v.Summary += fmt.Sprintf(" The hypervisor took %s, which is not the program's doing.", text.Percent(stolen))
	}
	if s.workers == 1 {
		v.Next = []string{"One worker cannot show contention or a lack of parallelism: use more, or --measure-span."}
		if s.span != nil {
			v.Next = []string{"One worker cannot show contention: use more."}
		}
	}
	return v, nil
}

func (s *split) unexplained() Verdict {
	if s.parts[OffCPU] > s.parts[Idle] && s.knowsDelay() {
		return undecided(runAgain, "for %s of the time tasks were on no CPU, yet nothing shows that they blocked. A hypervisor, or paging, may have held them up", text.Percent(s.share(OffCPU)))
	}
	if s.parts[OffCPU] > s.parts[Idle] {
		return undecided("Pin the workers (--bind=balanced, on Linux), for /threads/time/run-queue-delay.",
			"for %s of the time tasks were on no CPU. They block, or another process has the CPUs; these counters cannot tell which", text.Percent(s.share(OffCPU)))
	}
	if s.workers == 1 {
		return undecided(measureAll, "the worker was outside tasks for %s of the time, and these counters do not say why", text.Percent(s.share(Idle)))
	}
	v := undecided("Measure the wait at each lock: /threads/time/overhead/locks, overhead/no-work and /locks/time/idle-caused@*.",
		"%.2f of %d workers were busy on average. That points at a lock or at a serial chain of tasks; these counters cannot tell which",
		s.task/s.wall, s.workers)
	if s.parts[Scheduling] == 0 {
		v.Next = append(v.Next, "Add a run on one worker, which shows what scheduling costs.")
	}
	return v
}

func accuse(c Cause, whole string) Verdict {
	title := c.title()
	if c.Place != nil {
		title += ", " + c.Place.phrase()
	}
	return Verdict{Outcome: Explained, Cause: c.Kind, Place: c.Place, Summary: fmt.Sprintf("Worst cause: %s, which costs %s of the time of %s.", title, text.Percent(c.Share), whole)}
}

func noLossSeen(useful float64, whole string) Verdict {
	return Verdict{
		Outcome: NoLossSeen,
		Summary: fmt.Sprintf("No loss seen: %s of the time of %s is work. That rules out locks, serial phases, blocking and the collector.", text.Percent(useful), whole),
		Next:    []string{"One run cannot show work that costs more on more CPUs, as with a shared atomic or spinning. spindle scale -- go run PACKAGE does."},
	}
}

// predict adds the gains. Work that no longer waits spreads over all the workers.
func (run *Run) predict() {
	own := 1.0 // what the machine took would shrink with the rest
	for _, part := range run.Split {
		if part.Kind.ofTheMachine() || part.Kind == Stolen || part.Kind == OffCPU {
			own -= part.Share
		}
	}
	gain := func(share float64) float64 { return 1 / max(1-ratio(share, own), 1.0/mostGain) }
	var all float64
	for i := range run.Causes {
		if c := &run.Causes[i]; !c.Kind.ofTheMachine() {
			c.Gain, all = gain(c.Share), all+c.Share
		}
	}
	if run.Verdict.Outcome == Explained && all > 0 {
		run.Verdict.Gain = gain(all)
	}
}

func (k Kind) ofTheMachine() bool { return k == OtherProcess || k == Quota || k == Oversubscribed }

func undecided(next, format string, args ...any) Verdict {
	return Verdict{Outcome: CannotDecide, Summary: "Cannot decide: " + fmt.Sprintf(format, args...) + ".", Next: []string{next}}
}
