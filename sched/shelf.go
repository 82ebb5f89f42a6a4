package sched

import (
	"slices"
	"sync"
	"sync/atomic"
)

// A shelf holds the tasks that workers had queued when they left a class. It gives the
// newest first, as their queues would have, so a tree is still walked depth first.
type shelf struct {
	length atomic.Int64 // written under mu

	mu       sync.Mutex
	jobs     []*job // the oldest first
	patience patience
}

func (s *shelf) len() int64 { return s.length.Load() }

// put adds jobs, the oldest first.
func (s *shelf) put(jobs ...*job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.resize(append(s.jobs, jobs...))
}

func (s *shelf) resize(jobs []*job) {
	if s.jobs = jobs; len(jobs) == 0 {
		s.jobs = nil
	}
	s.length.Store(int64(len(jobs)))
}

// take moves the newest jobs into buffer, the oldest of them first, and returns that part.
func (s *shelf) take(buffer []*job) []*job {
	s.mu.Lock()
	defer s.mu.Unlock()
	kept := max(len(s.jobs)-len(buffer), 0)
	buffer = buffer[:copy(buffer, s.jobs[kept:])]
	clear(s.jobs[kept:])
	s.resize(s.jobs[:kept])
	return buffer
}

// takeOldest returns the oldest job, if newer ones have kept it waiting for too long.
func (s *shelf) takeOldest(now int64) (j *job) {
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

// shelveQueue moves the worker's own queue to the shelf of its class.
func (w *worker) shelveQueue() {
	w.revokeAllowance()
	var jobs []*job
	for j := w.deque.Pop(); j != nil; j = w.deque.Pop() {
		jobs = append(jobs, j)
	}
	if len(jobs) > 0 {
		slices.Reverse(jobs)
		w.class.shelve(jobs...)
	}
}

// shelveForBlocked is shelveQueue for any goroutine to call.
func (w *worker) shelveForBlocked() {
	top := w.deque.Top()
	for range w.queued() {
		if oldest, count := top.Look(); count > 0 {
			if j := top.Steal(oldest); j != nil {
				j.from.label.class.shelve(j)
			}
		}
	}
}

func (c *class) shelve(jobs ...*job) {
	c.shelf.put(jobs...)
	c.announce()
}

// takeShelved returns the newest task on the shelf, and queues some that follow it.
func (w *worker) takeShelved() *job {
	if w.class.shelf.len() == 0 {
		return nil
	}
	var buffer [batch]*job
	taken := w.class.shelf.take(buffer[:])
	if len(taken) == 0 {
		return nil
	}
	last := len(taken) - 1
	for _, j := range taken[:last] {
		w.push(j)
	}
	return taken[last]
}
