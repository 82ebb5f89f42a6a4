package reading

import (
	"cmp"
	"maps"
	"slices"
)

// Since returns what happened between an earlier reading and p. Figures marked
// "now" keep p's values.
func (p *Process) Since(earlier *Process) *Process {
	delta := &Process{
		Origin: p.Origin,
		From:   min(max(p.From, earlier.To), p.To),
		To:     p.To,
		Pools:  slices.Clone(p.Pools),
		Locks:  locksSince(p.Locks, earlier.Locks),
		Waits:  locksSince(p.Waits, earlier.Waits),
	}
	for i, pool := range delta.Pools {
		if at := slices.IndexFunc(earlier.Pools, func(old Pool) bool { return old.ID == pool.ID }); at >= 0 {
			delta.Pools[i].Workers = workersSince(pool.Workers, earlier.Pools[at].Workers)
		}
	}
	return delta
}

func workersSince(workers, earlier []Worker) []Worker {
	delta := slices.Clone(workers)
	for i := range min(len(delta), len(earlier)) {
		w, old := &delta[i], &earlier[i]
		w.addSums(old, -1)
		w.Durations = w.Durations.Minus(old.Durations)
	}
	return delta
}

func locksSince(locks, earlier []Lock) []Lock {
	delta := slices.Clone(locks)
	for i := range delta {
		l := &delta[i]
		at, found := slices.BinarySearchFunc(earlier, l.Name, func(old Lock, name string) int {
			return cmp.Compare(old.Name, name)
		})
		if !found {
			continue
		}
		old := &earlier[at]
		l.Wait = addMap(l.Wait, old.Wait, -1)
		l.InstanceWait = addMap(l.InstanceWait, old.InstanceWait, -1)
		l.HottestWait -= old.HottestWait
		for _, wait := range l.InstanceWait {
			l.HottestWait = max(l.HottestWait, wait)
		}
		l.HottestWait = min(max(l.HottestWait, 0), l.TotalWait())
		l.WaitTimes = l.WaitTimes.Minus(old.WaitTimes)
		l.Contended -= old.Contended
		l.Hold -= old.Hold
		l.Acquired -= old.Acquired
	}
	return delta
}

// After returns the pool with the figures of a closed predecessor added, worker
// by worker, so that a pool's name never shows a falling count.
func (p Pool) After(predecessor Pool) Pool {
	own := len(p.Workers)
	p.Workers = slices.Clone(p.Workers)
	for i := range predecessor.Workers {
		old := &predecessor.Workers[i]
		if i >= own {
			p.Workers = append(p.Workers, *old)
			continue
		}
		p.Workers[i].addSums(old, +1)
		p.Workers[i].Unpinned = cmp.Or(p.Workers[i].Unpinned, old.Unpinned) // its CPU time would cover only a part
		p.Workers[i].Durations = p.Workers[i].Durations.Plus(old.Durations)
	}
	return p
}

// addSums adds sign times each cumulative figure of other.
func (w *Worker) addSums(other *Worker, sign int64) {
	w.Task += sign * other.Task
	w.Scheduling += sign * other.Scheduling
	w.Locks += sign * other.Locks
	w.NoWork += sign * other.NoWork
	w.Spinning += sign * other.Spinning
	w.IdleCaused = addMap(w.IdleCaused, other.IdleCaused, sign)
	w.Tasks += sign * other.Tasks
	w.Phases += sign * other.Phases
	w.StolenTo += sign * other.StolenTo
	w.StolenFrom += sign * other.StolenFrom
	w.Wakeups += sign * other.Wakeups
	w.CPUUser += sign * other.CPUUser
	w.CPUSystem += sign * other.CPUSystem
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
