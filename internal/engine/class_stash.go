package engine

import (
	"slices"
	"sync"
	"sync/atomic"
)

// A stash holds the tasks that workers had queued when they left a class. It gives the
// newest first, as their queues would have, so a tree is still walked depth first.
type stash struct {
	length atomic.Int64 // written under mu

	mu       sync.Mutex
	jobs     []*Job // the oldest first
	patience patience
}

func (s *stash) len() int64 { return s.length.Load() }

// put adds jobs, the oldest first.
func (s *stash) put(jobs ...*Job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.resize(append(s.jobs, jobs...))
}

func (s *stash) resize(jobs []*Job) {
	if s.jobs = jobs; len(jobs) == 0 {
		s.jobs = nil
	}
	s.length.Store(int64(len(jobs)))
}

// take moves the newest jobs into buffer, the oldest of them first, and returns that part.
func (s *stash) take(buffer []*Job) []*Job {
	s.mu.Lock()
	defer s.mu.Unlock()
	kept := max(len(s.jobs)-len(buffer), 0)
	buffer = buffer[:copy(buffer, s.jobs[kept:])]
	clear(s.jobs[kept:])
	s.resize(s.jobs[:kept])
	return buffer
}

// takeOldest returns the oldest job, if newer ones have kept it waiting for too long.
func (s *stash) takeOldest(now int64) (j *Job) {
	if s.len() == 0 {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if len(s.jobs) > 0 && s.patience.runsOut(now, s.len()) {
		j, s.jobs[0] = s.jobs[0], nil
		s.resize(s.jobs[1:])
	}
	return j
}

// stashDeque moves the worker's own queue to the stash of its class.
func (w *Worker) stashDeque() {
	w.revokeAllowance()
	var jobs []*Job
	for j := w.Deque.Pop(); j != nil; j = w.Deque.Pop() {
		jobs = append(jobs, j)
	}
	if len(jobs) > 0 {
		slices.Reverse(jobs)
		w.class.putAside(jobs...)
	}
}

func (c *class) putAside(jobs ...*Job) {
	c.stash.put(jobs...)
	c.announce()
}

// takeStashed returns the newest task on the stash, and queues some that follow it.
func (w *Worker) takeStashed() *Job {
	if w.class.stash.len() == 0 {
		return nil
	}
	var buffer [batch]*Job
	taken := w.class.stash.take(buffer[:])
	if len(taken) == 0 {
		return nil
	}
	last := len(taken) - 1
	for _, j := range taken[:last] {
		w.push(j)
	}
	return taken[last]
}

// keep returns a stolen job, unless its worker has just turned to another class.
func (w *Worker) keep(j *Job) *Job {
	if j == nil || w.turns == nil || j.Label.class == w.class {
		return j
	}
	j.Label.class.putAside(j)
	return nil
}
