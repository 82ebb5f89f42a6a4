package timeline

import "sync"

// A Kind is what a worker does in a slice.
type Kind uint8

// The kinds of slice.
const (
	Task Kind = iota
	Scheduling
	Spinning
	Asleep
	LockSpinning
	LockAsleep
	Blocked
	Lent // idle, while a task that it was taken from goes on
	kinds
)

// A Step is some time that a worker's account has booked.
type Step struct {
	From, To int64
	Kind     Kind
	Name     string // of the task or the lock
	Fresh    bool   // it does not go on with the step before, however like it
	Dispatch int64  // the part of a row of untimed tasks that is booked as scheduling
	Finished int64  // tasks, since the step before
}

// A slice is one thing that a worker did, or several neighbours merged.
type slice struct {
	from, to         int64
	times            [kinds]int64
	finished, stolen int64
	waits            int64  // for locks, that ended in it
	parts            int64  // over 1 if it is merged
	longest          int64  // if it is merged: the length of the part that kind and name describe
	name             string // of the task or the lock
	awaited          string // the lock of the wait that ended with it
	awaitedFrom      int64
	victim           int32 // of the steal that ended it
	kind             Kind
}

func (s *slice) longestPart() int64 {
	if s.parts == 1 {
		return s.to - s.from
	}
	return s.longest
}

func (s *slice) absorb(next *slice) {
	if s.longest = s.longestPart(); next.longestPart() > s.longest {
		s.longest, s.kind, s.name = next.longestPart(), next.kind, next.name
	}
	for kind, time := range next.times {
		s.times[kind] += time
	}
	s.to = next.to
	s.finished += next.finished
	s.stolen += next.stolen
	s.waits += next.waits
	s.parts += next.parts
}

// A Track is the slices of one worker.
type Track struct {
	mu     sync.Mutex // taken after an Account's
	slices []slice    // in order; never reallocated
	grain  int64      // no merged slice is longer
}

func newTrack(capacity int) *Track { return &Track{slices: make([]slice, 0, capacity)} }

// Add records a step, which begins no earlier than the one before has ended.
func (t *Track) Add(step Step) {
	t.mu.Lock()
	defer t.mu.Unlock()
	s := t.last()
	if s != nil && step.Kind != Task { // they finished too late for their own step
		s.finished, step.Finished = s.finished+step.Finished, 0
	}
	if s == nil || step.Fresh || s.to != step.From || s.kind != step.Kind || s.name != step.Name || s.stolen+s.waits > 0 {
		s = t.open(slice{from: step.From, kind: step.Kind, name: step.Name})
	}
	s.to = step.To
	s.times[step.Kind] += step.To - step.From - step.Dispatch
	s.times[Scheduling] += step.Dispatch
	s.finished += step.Finished
}

// Steal records that the worker took tasks from another, as the last step ended.
func (t *Track) Steal(victim int, tasks int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s := t.markable(); s != nil {
		s.victim, s.stolen = int32(victim), tasks
	}
}

// Resume records that a task, suspended on a lock since from, goes on after the last step.
func (t *Track) Resume(lock string, from int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	if s := t.markable(); s != nil {
		s.awaited, s.awaitedFrom, s.waits = lock, min(from, s.to), 1
	}
}

func (t *Track) last() *slice {
	if len(t.slices) == 0 {
		return nil
	}
	return &t.slices[len(t.slices)-1]
}

// markable returns a last slice that ends in no steal or resumption yet. A coarse
// clock may not have moved since the one before.
func (t *Track) markable() *slice {
	s := t.last()
	if s != nil && s.stolen+s.waits > 0 {
		return t.open(slice{from: s.to, to: s.to, kind: Scheduling})
	}
	return s
}

func (t *Track) open(s slice) *slice {
	if len(t.slices) == cap(t.slices) {
		t.coarsen()
	}
	s.parts = 1
	t.slices = append(t.slices, s)
	return t.last()
}

// coarsen frees half of a full track. It keeps the latest quarter, and merges the
// others while they fit the grain. Any two neighbours then span more than the
// grain, so no more than a quarter are left of them.
func (t *Track) coarsen() {
	quarter := len(t.slices) / 4
	old, recent := t.slices[:len(t.slices)-quarter], t.slices[len(t.slices)-quarter:]
	t.grain = (old[len(old)-1].to-old[0].from)/int64(quarter/2) + 1
	kept := 0
	for i := 1; i < len(old); i++ {
		if old[i].to-old[kept].from <= t.grain {
			old[kept].absorb(&old[i])
		} else {
			kept++
			old[kept] = old[i]
		}
	}
	t.slices = append(t.slices[:kept+1], recent...)
}

// copyTo lets the file be written while the worker runs on, as it may after a signal.
func (t *Track) copyTo(buffer []slice) (slices []slice, grain int64) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return append(buffer[:0], t.slices...), t.grain
}
