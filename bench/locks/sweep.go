package main

import (
	"fmt"
	"log"
	"regexp"
	"sync"
	"time"

	"github.com/spindle/spindle/lock"
)

var holds = []time.Duration{10, 100, time.Microsecond, 10 * time.Microsecond, 100 * time.Microsecond}

// A load is what each caller does over and over: hold the lock, and work outside it.
type load struct {
	inside, outside int // steps
	rounds          int
	writeEvery      int // for an RWMutex; 0 is never
}

// guarded is a lock beside its data, as programs lay them out.
type guarded[L any] struct {
	mu     L
	value  uint64
	writes int
	_      [128]byte
}

// The four loops are spelled out, since a call through an interface or a type
// parameter would keep Lock from being inlined.

func (l load) onSyncMutex(g *guarded[sync.Mutex], x uint64) uint64 {
	for range l.rounds {
		g.mu.Lock()
		g.value = work(g.value, l.inside)
		g.writes++
		g.mu.Unlock()
		x = work(x, l.outside)
	}
	return x
}

func (l load) onMutex(g *guarded[lock.Mutex], x uint64) uint64 {
	for range l.rounds {
		g.mu.Lock()
		g.value = work(g.value, l.inside)
		g.writes++
		g.mu.Unlock()
		x = work(x, l.outside)
	}
	return x
}

func (l load) onSyncRWMutex(g *guarded[sync.RWMutex], x uint64) uint64 {
	for round, due := 0, 0; round < l.rounds; round++ {
		if due++; due == l.writeEvery {
			g.mu.Lock()
			g.value, due = work(g.value, l.inside), 0
			g.writes++
			g.mu.Unlock()
		} else {
			g.mu.RLock()
			x = work(x+g.value, l.inside)
			g.mu.RUnlock()
		}
		x = work(x, l.outside)
	}
	return x
}

func (l load) onRWMutex(g *guarded[lock.RWMutex], x uint64) uint64 {
	for round, due := 0, 0; round < l.rounds; round++ {
		if due++; due == l.writeEvery {
			g.mu.Lock()
			g.value, due = work(g.value, l.inside), 0
			g.writes++
			g.mu.Unlock()
		} else {
			g.mu.RLock()
			x = work(x+g.value, l.inside)
			g.mu.RUnlock()
		}
		x = work(x, l.outside)
	}
	return x
}

// runner returns a function that times one run, and checks that no write was lost.
func runner[L any](s setting, callers int, l load, g *guarded[L], loop func(*guarded[L], uint64) uint64) func() time.Duration {
	results := make([]uint64, callers)
	return func() time.Duration {
		g.writes = 0
		took := s.time(callers, func(i int) { results[i] = loop(g, uint64(i)) })
		if l.writeEvery > 0 && g.writes != callers*(l.rounds/l.writeEvery) {
			log.Fatalf("%T counted %d writes of %d", &g.mu, g.writes, callers*(l.rounds/l.writeEvery))
		}
		return took
	}
}

type kind struct {
	name       string
	writeEvery int
}

func (k kind) compare(s setting, callers int, l load) (float64, time.Duration) {
	if l.writeEvery = k.writeEvery; k.name == "mutex" {
		ours := new(guarded[lock.Mutex])
		ours.mu.SetName(k.name)
		return compare(runner(s, callers, l, ours, l.onMutex), runner(s, callers, l, new(guarded[sync.Mutex]), l.onSyncMutex))
	}
	ours := new(guarded[lock.RWMutex])
	ours.mu.SetName(k.name)
	return compare(runner(s, callers, l, ours, l.onRWMutex), runner(s, callers, l, new(guarded[sync.RWMutex]), l.onSyncRWMutex))
}

// A shape is a number of callers, and their work outside the lock as a multiple of the hold.
type shape struct{ callers, outside int }

func sweepLocks(wanted *regexp.Regexp) {
	fmt.Printf("%-52s", "lock over sync, at a hold of")
	for _, hold := range holds {
		fmt.Printf("%8v", hold)
	}
	fmt.Println()
	for _, k := range []kind{{"mutex", 1}, {"rw-writes", 1}, {"rw-mixed", 10}, {"rw-reads", 0}} {
		worst := 0.0
		for _, s := range []setting{{workers: 1}, {tasks: true, workers: 1}, {workers: 2}, {tasks: true, workers: 2}} {
			shapes := []shape{{2, 0}, {2, 4}, {8, 0}, {8, 1}}
			if s.workers == 1 {
				shapes = shapes[2:3]
			}
			for _, sh := range shapes {
				if row := fmt.Sprintf("%s %v, %d callers, %dx outside", k.name, s, sh.callers, sh.outside); wanted.MatchString(row) {
					s.with(func(s setting) { worst = max(worst, sweepRow(row, k, s, sh)) })
				}
			}
		}
		if worst > 0 {
			fmt.Printf("%s at worst: %.2f (target 1.10)\n\n", k.name, worst)
		}
	}
}

func sweepRow(row string, k kind, s setting, sh shape) (worst float64) {
	const lockCost = 20 * time.Nanosecond
	fmt.Printf("%-52s", row)
	var bases []time.Duration
	for _, hold := range holds {
		rounds := max(int(*length/(lockCost+hold*time.Duration(1+sh.outside)))/sh.callers, 10)
		ratio, base := k.compare(s, sh.callers, load{inside: stepsIn(hold), outside: stepsIn(hold) * sh.outside, rounds: rounds})
		fmt.Printf("%8.2f", ratio)
		worst, bases = max(worst, ratio), append(bases, base/time.Duration(rounds*sh.callers))
	}
	if *absolute {
		fmt.Print("  ", bases)
	}
	fmt.Println()
	return worst
}
