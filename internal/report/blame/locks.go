package blame

import (
	"cmp"

	"github.com/spindle/spindle/counters/explain"
)

// A trace does not say which lock a goroutine waits for. But it says who woke it,
// and lines that wake each other share a lock.
type lock struct {
	waiters, holders tally[*stack] // by the idle time of the waits
	inside           tally[*stack] // what ran or blocked under it
	place            frame
}

// locks has the lock that each function takes, or its dearest.
type locks map[string]*lock

type line struct {
	function string
	number   int
}

func lineOf(s *stack) line {
	if !s.own() {
		return line{function: s.library}
	}
	return line{s.frames[0].Function, s.frames[0].Line}
}

func (s *sweep) findLocks() locks {
	parent := map[line]line{}
	root := func(l line) line {
		for next, ok := parent[l]; ok; next, ok = parent[l] {
			l = next
		}
		return l
	}
	for h := range s.unlocks {
		if a, b := root(lineOf(h.waiter.stack)), root(lineOf(h.holder)); a != b {
			parent[a] = b
		}
	}
	byRoot := map[line]*lock{}
	for h, idle := range s.unlocks {
		r := root(lineOf(h.holder))
		if byRoot[r] == nil {
			byRoot[r] = &lock{waiters: tally[*stack]{}, holders: tally[*stack]{}, inside: tally[*stack]{}}
		}
		const least = 1e-9 // so that a lock which idled no CPU has lines too
		byRoot[r].waiters[h.waiter.stack] += idle + least
		byRoot[r].holders[h.holder] += idle + least
	}
	all := locks{}
	for _, l := range byRoot {
		s.findHolder(l)
		for _, stacks := range []tally[*stack]{l.waiters, l.holders} {
			for at := range stacks {
				if known := all[lineOf(at).function]; known == nil || known.waiters.sum() < l.waiters.sum() {
					all[lineOf(at).function] = l
				}
			}
		}
	}
	return all
}

// findHolder chooses the unlock in the function that was running or blocked while the
// others waited. The last to wake a waiter is often only the one before it in the queue.
func (s *sweep) findHolder(l *lock) {
	held, lockIdle := tally[string]{}, 0.0
	for at := range l.holders {
		held[lineOf(at).function] = 0
	}
	under := func(at *stack, time float64) {
		for _, f := range at.frames {
			if _, unlocks := held[f.Function]; unlocks && at.activity != locking {
				held[f.Function] += time
				l.inside[at] += time
				return
			}
		}
	}
	for _, samples := range s.profile {
		lockIdle += samples.lockIdle
	}
	for key, samples := range s.profile {
		under(key.stack, s.held*samples.lockIdle/max(lockIdle, 1))
	}
	for _, site := range s.sites {
		under(site.stack, site.held)
	}
	scores := tally[frame]{}
	for at, idle := range l.holders {
		scores[frame{stack: at}] = idle/10 + held[lineOf(at).function]
	}
	l.place = scores.ranked(compareFrames)[0]
}

// charge charges time to the lock that a stack takes or holds.
func (all locks) charge(to ledger, at *stack, time float64) *charge {
	l := all[lineOf(at).function]
	for _, f := range at.frames {
		l = cmp.Or(l, all[f.Function])
	}
	if l == nil {
		return to.add(explain.LockWait, frame{stack: at}, time)
	}
	c := to.add(explain.LockWait, l.place, time)
	if len(c.related) == 0 {
		for role, stacks := range map[explain.Role]tally[*stack]{explain.Waits: l.waiters, explain.Holds: l.holders, explain.Executes: l.inside} {
			for other, weight := range stacks {
				c.relate(role, other, 0, weight)
			}
		}
	}
	return c
}
