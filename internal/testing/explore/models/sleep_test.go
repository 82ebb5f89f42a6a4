//go:build amd64 && !race && !purego

package models

import (
	"strconv"

	"github.com/spindle/spindle/internal/engine/sleep"
	"github.com/spindle/spindle/internal/testing/explore"
)

var sleepModels = []model{
	{"sleep/one worker", all, sleepModel(1, 2, 2)},
	{"sleep/two workers", 4, sleepModel(2, 1, 1)},
	{"sleep/two producers", 3, sleepModel(2, 2, 1)},
	{"sleep/three workers", 2, sleepModel(3, 1, 1)},
}

// A pool is workers around one queue, as package sched has them around many.
type pool struct {
	idle   sleep.Group
	queued explore.Integer[int32]
}

// sleepModel has each worker take its share of the work and stay busy for ever.
// There is just enough, so a lost wake-up is a deadlock.
func sleepModel(workers, producers, share int) func() {
	return func() {
		p := new(pool)
		for i := range workers {
			explore.Go("worker "+strconv.Itoa(i), func() {
				sleeper := sleep.NewSleeper()
				for range share {
					p.search(sleeper)
				}
			})
		}
		for i := range producers {
			explore.Go("source "+strconv.Itoa(i), func() {
				for range workers * share / producers {
					p.queued.Add(1)
					p.idle.Notify()
				}
			})
		}
		explore.Join()
		explore.Assert(p.idle.AllBusy(), "the counts return to zero")
	}
}

func (p *pool) search(sleeper sleep.Sleeper) {
	p.idle.BeginSearch()
	for !p.take() {
		p.idle.Sleep(sleeper, p.hasWork)
	}
	p.idle.EndSearch(p.hasWork)
}

func (p *pool) hasWork() bool { return p.queued.Load() > 0 }

// take may fail while there is work, as a steal may.
func (p *pool) take() bool {
	n := p.queued.Load()
	return n > 0 && p.queued.CompareAndSwap(n, n-1)
}
