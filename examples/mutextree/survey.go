package main

import (
	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
)

// perTask numbers take about 15 µs.
const perTask = 88

// A survey is what the tasks share.
type survey struct {
	tasks    int
	repaired bool

	tally
	histogramLock lock.Mutex
	longestLock   lock.Mutex

	pendingLock lock.Mutex
	pending     int
	done        lock.Event
}

func newSurvey(tasks int, repaired bool) *survey {
	s := &survey{tasks: tasks, repaired: repaired, pending: tasks}
	s.histogramLock.SetName("histogram")
	s.longestLock.SetName("longest")
	s.pendingLock.SetName("pending")
	s.done.SetName("done")
	return s
}

func (s *survey) run(t *sched.Task) (*tally, error) {
	sched.Apply(t, visit, node{s, 0})
	return &s.tally, s.done.Wait(t.Context())
}

// A node is one task of a binary tree, numbered as in a heap.
type node struct {
	*survey
	index int
}

func visit(t *sched.Task, n node) {
	if t.Context().Err() != nil {
		return
	}
	for child := 2*n.index + 1; child <= 2*n.index+2 && child < n.tasks; child++ {
		sched.Apply(t, visit, node{n.survey, child})
	}

	var chains [perTask]chain
	if n.repaired {
		follow(chains[:], n.index*perTask+1)
		n.histogramLock.Lock()
	} else {
		n.histogramLock.Lock()
		follow(chains[:], n.index*perTask+1) // the mistake: this needs no lock
	}
	var longest chain
	for _, c := range chains {
		n.histogram[c.steps/stepsPerBin]++
		longest = longer(longest, c)
	}
	n.histogramLock.Unlock()

	n.longestLock.Lock()
	n.longest = longer(n.longest, longest)
	n.longestLock.Unlock()

	n.pendingLock.Lock()
	n.pending--
	last := n.pending == 0
	n.pendingLock.Unlock()
	if last {
		n.done.Set()
	}
}
