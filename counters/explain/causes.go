package explain

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spindle/spindle/internal/text"
)

// causes puts the losses that are worth mending into words.
func (s *split) causes(locks []Lock) (causes []Cause) {
	describe := map[Kind]func(*split, *Cause){
		Serial: (*split).serial, LongTask: (*split).longTask, SmallTasks: (*split).smallTasks, Blocking: (*split).blocking,
		Collector: (*split).collector, Oversubscribed: (*split).oversubscribed, Quota: (*split).throttled, OtherProcess: (*split).otherProcess,
		Interference: (*split).interference, Imbalance: (*split).imbalance, Network: (*split).network, ClassLimit: (*split).classLimit,
		Stage: (*split).stage,
	}
	for _, part := range s.list() {
		listed := part.Share >= listedShare || part.Kind == Interference && s.slowdown() >= listedSlowdown
		switch {
		case listed && part.Kind == LockWait:
			causes = append(causes, s.lockCauses(locks)...)
		case listed && describe[part.Kind] != nil:
			cause := Cause{Kind: part.Kind, Cost: part.Time, Share: part.Share}
			describe[part.Kind](s.witness(&cause), &cause)
			causes = append(causes, cause)
		}
	}
	slices.SortStableFunc(causes, func(a, b Cause) int { return cmp.Compare(b.Cost, a.Cost) })
	return causes
}

func (c *Cause) say(format string, args ...any) {
	c.Evidence = append(c.Evidence, fmt.Sprintf(format, args...))
}

func (s *split) lockCauses(locks []Lock) (causes []Cause) {
	if len(locks) == 0 || locks[0].Cost == 0 {
		c := Cause{Kind: LockWait, Cost: s.parts[LockWait], Share: s.share(LockWait), Try: "Run with --explain or --print-counters to see which lock it is."}
		c.say("Workers spun or were idle for %s while tasks waited for locks.", text.Duration(c.Cost))
		return []Cause{c}
	}
	for i, l := range locks {
		if i == 0 {
			l.Cost += s.behindLock
		}
		cost := min(l.Cost, s.parts[LockWait])
		if i > 0 && cost < listedShare*s.total() {
			break
		}
		c := Cause{Kind: LockWait, Cost: cost, Share: cost / s.total(), Where: l.Name}
		c.Try = "Do less while holding it, or split it; sched.Local gives each worker its own copy of the data."
		s.describeLock(&c, l)
		if i == 0 && s.behindLock >= listedShare*s.total() {
			c.say("For %s of that cost workers had no task, but more tasks would only have joined its queue.", text.Duration(s.behindLock))
		}
		c.Location = l.location(nil)
		c.saySites("Held until the unlock", l.HeldAt)
		c.saySites("Waited for", l.WaitedAt)
		causes = append(causes, c)
	}
	return causes
}

func (s *split) describeLock(c *Cause, l Lock) {
	if l.Instances > 1 {
		c.say("Its %d instances were held for %s in all.", l.Instances, text.Duration(l.Hold))
		if hottest := ratio(s.at("/locks/time/wait-hottest-instance", l.Name), l.Wait); hottest > 0 {
			c.say("%s of the wait fell on one of them.", text.Percent(hottest))
		}
	} else if l.Hold > 0 {
		c.say("It was held for %s of the run.", text.Percent(min(1, l.Hold/s.wall)))
	}
	if l.Acquired > 0 {
		c.say("%d of %d acquisitions waited, for %s in all.", l.Contended, l.Acquired, text.Duration(l.Wait))
	} else {
		c.say("Tasks waited %s for it.", text.Duration(l.Wait))
	}
}

func (c *Cause) saySites(verb string, sites []Site) {
	var words []string
	for _, site := range sites[:min(len(sites), 3)] {
		words = append(words, fmt.Sprintf("%s (%s)", text.Printable(site.Line), text.Duration(site.Time)))
	}
	if len(words) > 0 {
		c.say("%s at %s.", verb, strings.Join(words, ", "))
	}
}

func (s *split) serial(c *Cause) {
	c.say("On average %.2f of %s had no task, and no lock was the reason.", c.Cost/s.wall, text.Count(s.workers, "worker"))
	c.Try = "Start more tasks at a time, or split the serial phase. --measure-span names the tasks on the critical path."
	switch {
	case s.wallOutside*float64(s.workers)-s.cpuOutside >= c.Cost/2:
		c.say("The process spent %s before its runtime started or after it closed.", text.Duration(s.wallOutside))
		c.Try = findTheLine
	case s.goroutines > s.task:
		c.Evidence = nil
		c.say("Plain goroutines did most of the work, and on average left %.2f of %s idle.", c.Cost/s.wall, text.Count(s.workers, "CPU"))
		c.say("Counters cannot tell whether they ran a serial phase or waited for a lock, a channel or I/O.")
		c.Try = findTheLine
	case s.task < s.wall/2:
		c.say("For most of the run no task ran at all.")
		c.Try = "Look outside the tasks: at code before or after them, and at what they wait for."
	}
	if s.localities != nil {
		c.Try = "Start more tasks at a time on each locality, and let the localities work at once instead of in turn."
	}
	if longest := s.get("/threads/time/max"); longest >= accusedShare*s.wall {
		c.say("The longest task ran for %s of the run.", text.Percent(min(1, longest/s.wall)))
	}
	if s.span != nil {
		c.Where = s.span.criticalPath()[0].Name
		c.say("The program's parallelism is %.1f.", s.span.parallelism())
		c.Try = "Split or shorten what lies on the critical path."
	}
}

func (s *split) longTask(c *Cause) {
	longest := s.get("/threads/time/max")
	if names := s.ranked("/threads/time/max"); len(names) > 0 && names[0].Time >= 0.99*longest {
		c.Where = names[0].Name
	}
	length, _ := s.tail()
	c.say("Workers ran out of tasks %s before the end.", text.Duration(length))
	c.say("The longest task took %s, and the median one %s.", text.Duration(longest), text.Duration(s.get("/threads/time/p50")))
	c.Try = "Split that task, or start it first. If it is the root's serial ending, make that parallel."
}

func (s *split) smallTasks(c *Cause) {
	pieces := s.tasks() + s.get("/threads/count/inlined")
	c.say("%.0f tasks and forks averaged %s of work, and cost about %s each to make and take.", pieces, text.Duration(s.work/pieces), text.Duration(s.parts[SmallTasks]/pieces))
	for _, step := range s.ranked("/threads/count/cumulative") {
		if step.Time > s.tasks()/2 {
			c.Where = step.Name
		}
	}
	c.Try = "Give each task ten times the work: stop recursing earlier, or use a loop of package par."
}

func (s *split) blocking(c *Cause) {
	c.Try = "Shorten the waits, or overlap more of them. " + findTheLine
	if s.has(blockedTime) {
		c.say("Workers were held for %s by tasks that waited for a sync.Mutex, a channel, a sleep or I/O.", text.Duration(s.get(blockedTime)))
		return
	}
	c.say("Tasks kept their workers for %s, in which the workers used %s of CPU.", text.Duration(s.task), text.Duration(s.workerCPU()))
	if seen := int(s.get("/threads/count/seen-blocked")); seen > 0 {
		c.say("The runtime saw a worker blocked %s.", text.Count(seen, "time"))
	}
	if spares := int(s.get("/threads/count/spares")); spares > 0 {
		c.say("The runtime started %s to stand in.", text.Count(spares, "spare worker"))
	}
	if s.seenBlocked() == 0 {
		s.sayIfUnpinned(c)
	}
}

func (s *split) otherProcess(c *Cause) {
	if s.knowsDelay() {
		c.say("Workers were ready for %s while the kernel ran something else.", text.Duration(s.get("/threads/time/run-queue-delay")))
	}
	c.say("This process used only %.2f CPUs.", s.processCPU()/s.wall)
	s.sayIfUnpinned(c)
	c.Try = "Stop the other work, give this program CPUs of its own with taskset, or use fewer workers with --bind=none."
}

func (s *split) sayIfUnpinned(c *Cause) {
	if !s.knowsDelay() {
		c.say("Without pinned workers this is inferred: the process's threads waited %.0f times, and were preempted %.0f times.",
			s.get("/runtime/count/voluntary-switches"), s.get("/runtime/count/involuntary-switches"))
	}
}

func (s *split) collector(c *Cause) {
	took := s.collectorTime("/runtime/time/gc")
	amount := text.Duration(took)
	if took < s.get("/runtime/time/gc") {
		amount = "at most " + amount
	}
	c.say("%.0f collections took %s of CPU, of which tasks spent %s helping.",
		s.get("/runtime/count/gc-cycles"), amount, text.Duration(s.collectorTime("/runtime/time/gc-assist")))
	if allocated := s.get("/runtime/memory/allocated"); allocated > 0 {
		c.say("The program allocated %.0f MB a second.", allocated/1e6/s.wall)
	}
	c.Try = "Allocate less (go tool pprof -alloc_space shows where), or raise GOGC."
}

func (s *split) oversubscribed(c *Cause) {
	cores, workers := s.cores(), text.Count(s.workers, "worker")
	switch {
	case cores >= float64(s.workers):
		c.say("Goroutines and threads other than the workers used %s of CPU.", text.Duration(s.get("/runtime/time/cpu-outside-workers")))
		c.Try = "Run that work as tasks, or leave it a CPU with a smaller --threads."
	case cores == s.get("/runtime/count/cpus"):
		c.say("%s share %s.", workers, text.Count(int(cores), "CPU"))
		c.Try = fmt.Sprintf("Use --threads=%.0f.", cores)
	default:
		c.say("%s share GOMAXPROCS=%.0f.", workers, cores)
		c.Try = fmt.Sprintf("Raise GOMAXPROCS, or use --threads=%.0f.", cores)
	}
	c.say("The process used %.2f CPUs.", s.processCPU()/s.wall)
}

func (s *split) throttled(c *Cause) {
	if s.quota() > 0 {
		c.say("The cgroup allows %.2f CPUs for %s.", s.quota(), text.Count(s.workers, "worker"))
	}
	c.say("The process used %.2f CPUs, and was throttled for %s.", s.processCPU()/s.wall, text.Duration(s.get("/runtime/time/throttled")))
	c.Try = "Raise the container's CPU limit, or use no more workers than it allows."
}

func (s *split) interference(c *Cause) {
	base := s.base
	c.say("The work took %s, against %s on %s.", text.Duration(s.work), text.Duration(base.work), text.Count(base.workers, "worker"))
	if alike := ratio(s.tasks(), base.tasks()); alike > 1/listedSlowdown && alike < listedSlowdown {
		c.say("A task takes %.1f times as long: %s against %s.", s.slowdown()/alike, text.Duration(s.work/s.tasks()), text.Duration(base.work/base.tasks()))
	}
	if !s.knowsCPU() {
		c.say("Without CPU times, tasks that block or lose their CPU look the same.")
	}
	c.Try = "Look for data that several workers write, a limit of memory bandwidth, or workers that share a core."
}
