package explain

import (
	"cmp"
	"slices"
)

const blockedTime = "/threads/time/overhead/blocked"

// A split divides one run's workers × wall time. Its rules only move time from
// one part to another, so the parts always add up.
type split struct {
	*figures
	parts map[Kind]float64

	off, ready float64  // the time off a CPU that no rule has claimed yet, and how much of it the kernel had the thread queued
	work       float64  // the useful work before runs are compared
	behindLock float64  // the idle time without a waiter that counts against the dearest lock
	repeats    int      // of which this run is the median
	span       *figures // the run that measured the span, or nil; it may be another one
	base       *split   // the run with the fewest workers, or nil if this is it

	goroutines float64 // the useful work that no task did

	localities []*split // of a job
	uneven     float64  // the part of its imbalance that shows in their totals
}

func newSplit(f *figures, repeats int, base *split) *split {
	s := &split{figures: f, repeats: repeats, base: base, parts: map[Kind]float64{Idle: f.total()}}
	if f.members != nil {
		s.splitJob()
	} else {
		s.move(f.task, Useful, Idle)
		s.splitOverhead()
		s.splitOffCPU()
		s.creditGoroutines()
		s.findStage()
		s.findSmallTasks()
		s.findClassLimit()
		s.findLongTask()
		s.findSaturatedLock()
		s.addTimeOutside()
	}
	s.work = s.parts[Useful]
	if base != nil && s.measuredSpan() == base.measuredSpan() && s.knowsCPU() == base.knowsCPU() {
		s.findInterference()
	}
	return s
}

func (s *split) findInterference() {
	least := noticeableSlowdown
	if min(s.repeats, s.base.repeats) < enoughRepeats {
		least = unrepeatedSlowdown
	}
	// Some kernels book stolen time as CPU time of the thread that lost it.
	work := s.work - (s.stolen() - s.parts[Stolen])
	if slowdown := ratio(work, s.base.work); slowdown >= least && !s.didMore(slowdown) {
		s.move(work-s.base.work, Interference, Useful)
	}
}

// didMore reports whether the tasks grew in number as the work did, within the same
// wall time: a benchmark whose b.N follows its speed.
func (s *split) didMore(work float64) bool {
	near := func(x float64) bool { return x > 1/listedSlowdown && x < listedSlowdown }
	return near(ratio(ratio(s.tasks(), s.base.tasks()), work)) && s.base.tasks() > 0 && ratio(s.tasks(), s.base.tasks()) >= listedSlowdown
}

// addTimeOutside widens the split from the life of the runtime to that of the process.
func (s *split) addTimeOutside() {
	whole := *s.figures
	whole.wall += whole.wallOutside
	s.figures = &whole
	s.parts[Useful] += s.cpuOutside
	s.parts[Serial] += s.wallOutside*float64(s.workers) - s.cpuOutside
}

// move takes up to amount from the parts, in their order, and returns what it got.
func (s *split) move(amount float64, to Kind, from ...Kind) (moved float64) {
	for _, kind := range from {
		taken := max(0, min(amount-moved, s.parts[kind]))
		s.parts[kind] -= taken
		moved += taken
	}
	s.parts[to] += moved
	return moved
}

func (s *split) knowsOverhead() bool {
	return s.has("/threads/time/overhead/scheduling", "/threads/time/overhead/locks", "/threads/time/overhead/no-work")
}

func (s *split) splitOverhead() {
	switch {
	case s.knowsOverhead():
		s.move(s.get("/threads/time/overhead/scheduling"), Scheduling, Idle)
		s.move(s.get("/threads/time/overhead/locks"), LockWait, Idle)
		s.move(s.get(blockedTime), Blocking, Idle)
		s.move(s.parts[Idle], Serial, Idle)
	case s.workers == 1 && s.parts[Idle] <= dearestPhase*s.phases(): // a lone worker waits for no other
		s.move(s.parts[Idle], Scheduling, Idle)
	case s.base != nil:
		s.move(s.tasks()*s.base.schedulingPerTask(), Scheduling, Idle)
	}
}

func (s *split) schedulingPerTask() float64 {
	return ratio(s.parts[Scheduling]+s.parts[SmallTasks], s.tasks())
}

func (s *split) findSmallTasks() {
	if s.measuredSpan() || s.tasks() == 0 { // measuring makes every task dear
		return
	}
	taking := min(s.parts[Scheduling], dearestPhase*s.phases())
	making := min(spawnCost*s.tasks()+inlineCost*s.get("/threads/count/inlined"), s.parts[Useful]/2)
	starvesThieves := s.parts[Useful] < smallTask*s.tasks() && s.get("/threads/count/stolen-to-pending") >= stolenShare*s.tasks()
	if !starvesThieves && taking+making < smallShare*(s.parts[Useful]+taking) {
		return
	}
	s.move(taking, SmallTasks, Scheduling)
	s.move(making, SmallTasks, Useful)
	if starvesThieves {
		s.move(s.get("/threads/time/spinning"), SmallTasks, Serial)
	}
	if allocated := s.get("/runtime/memory/allocated"); allocated > 0 && allocated <= frameBytes*s.tasks() { // the garbage is the tasks themselves
		s.move(s.parts[Collector], SmallTasks, Collector)
	}
}

// tail returns for how long the last worker went on after the first had run out
// of tasks, and the others' idle time meanwhile.
func (s *split) tail() (length, cost float64) {
	tails := s.each("/threads/time/idle-tail")
	if len(tails) == 0 {
		return 0, 0
	}
	return tails[len(tails)-1] - tails[0], sum(tails) - tails[0]*float64(len(tails))
}

func (s *split) findLongTask() {
	length, cost := s.tail()
	if longest := s.get("/threads/time/max"); longest >= tailCover*length && s.task-longest >= othersShare*s.task {
		s.move(cost, LongTask, Serial)
	}
}

// findSaturatedLock keeps a lock that is never free, and has a queue, from passing as too few tasks.
func (s *split) findSaturatedLock() {
	locks := s.locks()
	if len(locks) == 0 {
		return
	}
	if l := locks[0]; l.Cost > 0 && l.Instances == 1 && l.Hold >= saturated*s.wall && l.Wait >= s.wall && s.serialShare(l) > 0 {
		whileFree := max(s.wall-l.Hold, 0) * float64(s.workers)
		s.behindLock = s.move(s.parts[Serial]-whileFree, LockWait, Serial)
	}
}

func (s *split) slowdown() float64 { return ratio(s.work, s.base.work) }

func (s *split) share(kind Kind) float64 { return s.parts[kind] / s.total() }

// list returns the useful work, and then the losses, the worst first.
func (s *split) list() []Part {
	parts := []Part{{Useful, s.parts[Useful], s.share(Useful)}}
	for kind, time := range s.parts {
		if kind != Useful && time >= nanosecond {
			parts = append(parts, Part{kind, time, s.share(kind)})
		}
	}
	slices.SortFunc(parts[1:], func(a, b Part) int { return cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(a.Kind, b.Kind)) })
	return parts
}
