package explain

import (
	"cmp"
	"slices"

	"github.com/spindle/spindle/internal/text"
)

// The remedies. Each has a program and its repaired form in bench/explained.
var remedies = map[Kind]string{
	LockWait:       "Do less while holding it, or split it, so that each goroutine or worker has data of its own.",
	Serial:         "Divide this work among goroutines, as par.For does, or overlap it with the rest.",
	LongTask:       "Hand the work out in smaller pieces as CPUs come free, as par.For does, or start the longest first.",
	Stage:          "Run this stage on several goroutines.",
	Blocking:       "Keep more of these calls under way at once, or make fewer.",
	Collector:      "Reuse this memory, or allocate it once outside the loop.",
	SmallTasks:     "Hand over many items at a time.",
	Interference:   "Keep what each goroutine writes in a local variable and combine the results at the end. If it spins, block instead.",
	ClassLimit:     "If that is not meant, raise the class's max-concurrent or allow it more workers.",
	OtherProcess:   "Stop the other work, and measure again.",
	Oversubscribed: "Use no more CPUs than the process is allowed.",
}

// causes lists the program's causes, the worst first, and then the machine's.
func (a *account) causes(own float64) (causes []Cause) {
	for _, part := range a.list() {
		if remedies[part.Kind] == "" || part.Time < listedShare*own {
			continue
		}
		entries := a.merged(part.Kind)
		lead := max(0, slices.IndexFunc(entries, func(e Entry) bool { return e.Place != nil }))
		// One remedy serves all the places of some kinds. Otherwise only the crumbs go with the largest.
		whole := part.Kind == Collector || part.Kind == Interference || part.Kind == SmallTasks
		first := entries[lead]
		first.Related = slices.Clone(first.Related)
		for i, e := range entries {
			switch {
			case i == lead:
			case !whole && e.Time >= listedShare*own:
				causes = append(causes, a.cause(e))
			default:
				first.Time, first.Count = first.Time+e.Time, first.Count+e.Count
				if e.Place != nil && e.Time >= part.Time/10 {
					first.Related = append(first.Related, Related{roleOfOthers(part.Kind), *e.Place})
				}
			}
		}
		c := a.cause(first)
		if share := entries[lead].Time / first.Time; c.Place != nil && share < 0.8 {
			c.say("This function has %s of it.", text.Percent(share))
		}
		causes = append(causes, c)
	}
	rank := func(c Cause) float64 {
		if c.Kind.ofTheMachine() {
			return c.Share - 1
		}
		return c.Share
	}
	slices.SortStableFunc(causes, func(x, y Cause) int { return cmp.Compare(rank(y), rank(x)) })
	return causes
}

func roleOfOthers(kind Kind) Role {
	if kind == Collector {
		return Allocates
	}
	return Also
}

func (a *account) cause(e Entry) Cause {
	c := Cause{Kind: e.Kind, Cost: e.Time, Share: e.Time / a.total(), Location: e.Location, Try: remedies[e.Kind]}
	idle, cpus := e.Time/a.Wall, text.Count(a.CPUs, "CPU")
	switch e.Kind {
	case LockWait:
		c.say("On average %.2f of %s stood idle behind it, or spent their time taking it.", idle, cpus)
		if l, ok := a.named[e.Place]; ok {
			c.Where = l.Name
			a.counters.describeLock(&c, l)
		} else if e.Count > 0 {
			c.say("In the traced run, goroutines went to sleep on it %s.", text.Count(int(e.Count), "time"))
		}
	case Serial:
		if e.Place == nil && a.traced.Profile.StartUp*float64(a.CPUs-1) >= e.Time/2 {
			c.say("Starting the process and initialising the imported packages took %s. GODEBUG=inittrace=1 lists them.", text.Duration(a.traced.Profile.StartUp))
			break
		}
		c.say("While this ran, other CPUs had nothing to do: on average %.2f of %s.", idle, cpus)
	case LongTask:
		c.say("This went on while the others of its kind had no work left: on average %.2f of %s stood idle.", idle, cpus)
	case Stage:
		c.say("While this ran, the stages around it waited at their channels: on average %.2f of %s stood idle.", idle, cpus)
	case Blocking:
		c.say("On average %.2f of %s stood idle during these calls, of which the traced run made %d.", idle, cpus, e.Count)
	case Collector:
		c.say("Allocating, collecting and waiting for the collector took %.2f of %s on average.", idle, cpus)
	case SmallTasks:
		c.say("Starting, waking and switching goroutines or tasks took %.2f of %s on average.", idle, cpus)
	case Interference:
		if a.growth == 0 {
			c.say("It yields the CPU in a loop, instead of blocking.")
			break
		}
		c.say("The same work took %.1f times the CPU time that it took on %s.", a.growth, text.Count(a.base.CPUs, "CPU"))
		c.say("That comes of a shared atomic, of neighbours in one cache line, of spinning or of a limit of memory bandwidth.")
	case ClassLimit:
		if a.counters != nil {
			a.counters.classLimit(&c)
		}
	case OtherProcess:
		c.say("The process got %.2f of %s, and the machine had no idle one to give it.", a.CPU/a.Wall, cpus)
	case Oversubscribed:
		c.say("Its affinity mask and its quota allow %.2f CPUs.", a.Limit)
	default:
	}
	return c
}
