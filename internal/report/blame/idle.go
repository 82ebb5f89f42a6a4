package blame

import (
	"strings"

	"github.com/spindle/spindle/counters/explain"
)

const (
	// shortRun is the mean time on a CPU below which goroutines are idle for their
	// hand-overs, not for the code that they run between them.
	shortRun = 10e-6

	manyHandOvers = 8   // through channels, that make a goroutine a stage
	mostlyAlone   = 0.6 // of a function's samples, for it to belong to a serial phase
)

func (s *sweep) chargeIdle(l ledger, locks locks) {
	l.add(explain.Scheduling, frame{}, s.runtime)
	l.add(explain.OffCPU, frame{}, s.offCPU)
	for _, site := range s.sites {
		at := frame{stack: site.stack}
		switch {
		case site.isLock():
			locks.charge(l, site.stack, site.lock+site.wakeUps).count += site.waits
		case site.stack.activity == allocating:
			l.add(explain.Collector, at, site.wakeUps)
		case site.stack.activity == yielding:
			l.add(explain.Interference, at, site.wakeUps).count += site.waits
		case site.handsOver():
			l.add(explain.SmallTasks, at, site.wakeUps).count += site.waits
		default:
			l.add(explain.Scheduling, frame{}, site.wakeUps)
		}
	}
	s.chargeCode(l, locks, s.partIdle-s.chargeBlocking(l))
}

func (s *site) handsOver() bool {
	return s.stack.own() && s.stack.activity != scheduling && s.outside*2 <= s.waits && (s.isChannel() || s.reason == created || s.reason == "sync")
}

// holdsUp reports whether the program waits while goroutines of this class do.
// A ticker that prints progress uses no CPU, wakes nobody and ends when it is told to.
func (s *sweep) holdsUp(c *class) bool {
	return c.time >= max(s.runningTime/50, s.wall/1000) || 2*c.passedOn >= c.outsideWaits || c.finished
}

// chargeBlocking charges the waits for the outside world, and returns how much of
// the time with some goroutine running that took.
func (s *sweep) chargeBlocking(l ledger) (partIdle float64) {
	still, part := tally[*site]{}, tally[*site]{}
	for _, site := range s.sites {
		if site.outside == 0 || !site.stack.own() || site.stack.activity >= accepting || site.class.spindle && site.stack.activity == scheduling && site.reason == inCall {
			continue
		}
		if s.holdsUp(site.class) {
			still[site], part[site] = site.still, site.part
		} else if site.class.main {
			still[site] = site.still
		}
	}
	stillSum, partSum := still.sum(), part.sum()
	stillIdle, partIdle := min(s.still, stillSum), min(s.partIdle, partSum)
	for site := range still {
		time := stillIdle*still[site]/max(stillSum, 1e-9) + partIdle*part[site]/max(partSum, 1e-9)
		l.add(explain.Blocking, frame{stack: site.stack}, time).count += site.outside
	}
	l.add(explain.NoWork, frame{}, s.still-stillIdle)
	return partIdle
}

// chargeCode charges idle time to the code that ran meanwhile.
func (s *sweep) chargeCode(l ledger, locks locks, idle float64) {
	var total float64
	count, alone := tally[string]{}, tally[string]{}
	for key, samples := range s.profile {
		total += samples.idle
		for i, f := range key.stack.frames {
			count[f.Function] += samples.count
			alone[f.Function] += samples.alone
			s.coordinators[f.Function] = s.coordinators[f.Function] || i >= key.stack.task
		}
	}
	if total == 0 {
		l.add(explain.Serial, frame{}, idle)
		return
	}
	for key, samples := range s.profile {
		at, time := key.stack, idle*samples.idle/total
		kind := s.kindOfCode(key)
		switch {
		case time == 0:
			continue
		case kind == explain.LockWait:
			locks.charge(l, at, time)
			continue
		}
		// The phase is the outermost function that does not coordinate. If that is a
		// helper which the parallel part uses too, it is the line that calls it.
		phase := max(0, at.task-1)
		for phase > 0 && s.coordinates(at.frames[phase].Function, kind) {
			if inner := at.frames[phase-1].Function; kind == explain.Serial && !s.coordinates(inner, kind) && alone[inner] < mostlyAlone*count[inner] {
				break
			}
			phase--
		}
		c := l.add(kind, frame{at, phase}, time)
		if phase > 0 {
			c.relate(explain.Executes, at, 0, time)
		}
		if at.task < len(at.frames) {
			c.relate(explain.Starts, at, at.task, time)
		} else if !key.class.spindle {
			c.relate(explain.Starts, key.origin, 0, time)
		}
	}
}

// coordinates reports whether a function calls the phases of a program, and is none itself.
// A straggler's function literal is where the work was divided, and so the place to change.
func (s *sweep) coordinates(function string, kind explain.Kind) bool {
	return s.coordinators[function] || function == "main.main" || kind != explain.LongTask && strings.Contains(function, ".func")
}

// kindOfCode says why the other CPUs have nothing to do while a stack runs.
func (s *sweep) kindOfCode(key sampleKey) explain.Kind {
	c := key.class
	brief := c.time < shortRun*float64(c.runs) && !c.spindle
	switch {
	case key.stack.activity == locking, brief && 2*c.lockWaits > c.runs:
		return explain.LockWait
	case brief && key.stack.activity == signalling:
		return explain.SmallTasks
	case s.parallel[key.stack.entry()] >= 2, c.goroutines >= 2 && !c.spindle:
		return explain.LongTask
	case c.channelWakes >= manyHandOvers && !c.spindle && (!c.main || c.time < float64(c.channelWakes)*s.wall/manyHandOvers/4):
		return explain.Stage
	}
	return explain.Serial
}
