package reading

import (
	"cmp"
	"maps"
	"slices"

	"github.com/spindle/spindle/internal/measure/hist"
)

// Since returns what happened between an earlier reading and p. Figures marked
// "now" keep p's values. It leaves out the other localities.
func (p *Process) Since(earlier *Process) *Process {
	delta := &Process{
		Origin: p.Origin,
		From:   min(max(p.From, earlier.To), p.To),
		To:     p.To,
		Pools:  slices.Clone(p.Pools),
		Locks:  locksSince(p.Locks, earlier.Locks),
		Waits:  locksSince(p.Waits, earlier.Waits),
		Users:  usersSince(p.Users, earlier),
		System: p.System.since(earlier.System),

		Locality: p.Locality, Localities: p.Localities, Network: p.Network.since(earlier.Network),
	}
	for i, pool := range delta.Pools {
		if at := slices.IndexFunc(earlier.Pools, func(old Pool) bool { return old.ID == pool.ID }); at >= 0 {
			old := &earlier.Pools[at]
			delta.Pools[i].Workers = workersSince(pool.Workers, old.Workers)
			delta.Pools[i].Spares.add(&old.Spares, -1)
			delta.Pools[i].SparesStarted -= old.SparesStarted
			delta.Pools[i].SeenBlocked -= old.SeenBlocked
			delta.Pools[i].HeldBack = addMap(pool.HeldBack, old.HeldBack, -1)
			delta.Pools[i].Span = pool.Span.plus(old.Span, -1)
		}
	}
	return delta
}

func workersSince(workers, earlier []Worker) []Worker {
	delta := slices.Clone(workers)
	for i := range min(len(delta), len(earlier)) {
		delta[i].add(&earlier[i], -1)
	}
	return delta
}

func locksSince(locks, earlier []Lock) []Lock {
	delta := slices.Clone(locks)
	for i := range delta {
		l := &delta[i]
		for len(earlier) > 0 && earlier[0].Name < l.Name {
			earlier = earlier[1:]
		}
		if len(earlier) == 0 || earlier[0].Name != l.Name {
			continue
		}
		old := &earlier[0]
		l.Wait = l.Wait.since(old.Wait)
		l.InstanceWait = addMap(l.InstanceWait, old.InstanceWait, -1)
		l.FirstWait -= old.FirstWait
		l.HottestWait = max(l.HottestWait-old.HottestWait, l.FirstWait)
		for _, wait := range l.InstanceWait {
			l.HottestWait = max(l.HottestWait, wait)
		}
		l.HottestWait = min(max(l.HottestWait, 0), l.TotalWait())
		l.WaitTimes = l.WaitTimes.Minus(old.WaitTimes)
		l.Contended -= old.Contended
		l.WaitSites, l.HoldSites = addMap(l.WaitSites, old.WaitSites, -1), addMap(l.HoldSites, old.HoldSites, -1)
		l.Hold -= old.Hold
		l.Acquired -= old.Acquired
	}
	return delta
}

// After returns the pool with the figures of a closed predecessor added, worker
// by worker, so that a pool's name never shows a falling count.
func (p Pool) After(predecessor Pool) Pool {
	if len(predecessor.Workers) == 0 {
		return p
	}
	p.Spares.Add(&predecessor.Spares)
	p.SparesStarted += predecessor.SparesStarted
	p.SeenBlocked += predecessor.SeenBlocked
	p.HeldBack = addMap(p.HeldBack, predecessor.HeldBack, +1)
	p.Span = p.Span.plus(predecessor.Span, +1)
	own := len(p.Workers)
	p.Workers = slices.Clone(p.Workers)
	for i := range predecessor.Workers {
		old := &predecessor.Workers[i]
		if i >= own {
			p.Workers = append(p.Workers, *old)
			continue
		}
		p.Workers[i].Add(old)
		p.Workers[i].Unpinned = cmp.Or(p.Workers[i].Unpinned, old.Unpinned) // its CPU time would cover only a part
		p.Workers[i].NoSchedstat = cmp.Or(p.Workers[i].NoSchedstat, old.NoSchedstat)
	}
	return p
}

func (s *Span) plus(other *Span, sign int64) *Span {
	if s == nil || other == nil {
		return s
	}
	return &Span{s.Work + sign*other.Work, s.Length + sign*other.Length, addMap(s.ByName, other.ByName, sign)}
}

// Add adds each cumulative figure of other.
func (w *Worker) Add(other *Worker) { w.add(other, +1) }

func (w *Worker) add(other *Worker, sign int64) {
	w.Durations = addCounts(w.Durations, other.Durations, sign)
	w.Named = addNamed(w.Named, other.Named, sign)
	w.Classes = addClasses(w.Classes, other.Classes, sign)
	w.Inlined += sign * other.Inlined
	w.Cancelled += sign * other.Cancelled
	w.Task += sign * other.Task
	w.Scheduling += sign * other.Scheduling
	w.Locks += sign * other.Locks
	w.NoWork += sign * other.NoWork
	w.Spinning += sign * other.Spinning
	w.IdleCaused = addEach(w.IdleCaused, other.IdleCaused, sign)
	w.Tasks += sign * other.Tasks
	w.Phases += sign * other.Phases
	w.StolenTo += sign * other.StolenTo
	w.StolenFrom += sign * other.StolenFrom
	w.Wakeups += sign * other.Wakeups
	w.QueueWait += float64(sign) * other.QueueWait
	w.Dequeued += sign * other.Dequeued
	w.Misses += sign * other.Misses
	w.Switches += sign * other.Switches
	w.CPUDelay += sign * other.CPUDelay
	w.CPUUser += sign * other.CPUUser
	w.CPUSystem += sign * other.CPUSystem
}

func addCounts(a, b hist.Counts, sign int64) hist.Counts {
	if sign < 0 {
		return a.Minus(b)
	}
	return a.Plus(b)
}

func addNamed(a, b map[string]Named, sign int64) map[string]Named {
	if len(b) == 0 {
		return a
	}
	sum := make(map[string]Named, len(a))
	maps.Copy(sum, a)
	for name, other := range b {
		n := sum[name]
		n.Task += sign * other.Task
		n.Tasks += sign * other.Tasks
		n.Phases += sign * other.Phases
		n.Cancelled += sign * other.Cancelled
		n.Durations = addCounts(n.Durations, other.Durations, sign)
		sum[name] = n
	}
	return sum
}

// addEach returns a + sign×b, and changes neither.
func addEach(a, b []int64, sign int64) []int64 {
	if len(b) == 0 {
		return a
	}
	sum := make([]int64, max(len(a), len(b)))
	copy(sum, a)
	for i, value := range b {
		sum[i] += sign * value
	}
	return sum
}

// addMap returns a + sign×b, and changes neither.
func addMap[K comparable](a, b map[K]int64, sign int64) map[K]int64 {
	if len(b) == 0 {
		return a
	}
	sum := make(map[K]int64, len(a))
	maps.Copy(sum, a)
	for key, value := range b {
		sum[key] += sign * value
	}
	return sum
}
