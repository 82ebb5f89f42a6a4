package reading

import "slices"

// Since returns what happened between an earlier reading and p. Figures that
// are not cumulative keep p's values. It leaves out the other localities.
func (p *Process) Since(earlier *Process) *Process {
	delta := *p
	delta.From, delta.Others = min(max(p.From, earlier.To), p.To), nil
	delta.Locks, delta.Waits = locksSince(p.Locks, earlier.Locks), locksSince(p.Waits, earlier.Waits)
	delta.Users, delta.System = usersSince(p.Users, earlier), p.System.since(earlier.System)
	add(&delta.Network, &earlier.Network, -1)
	delta.Pools = slices.Clone(p.Pools)
	for i := range delta.Pools {
		pool := &delta.Pools[i]
		if at := slices.IndexFunc(earlier.Pools, func(old Pool) bool { return old.ID == pool.ID }); at >= 0 {
			add(pool, &earlier.Pools[at], -1)
		}
	}
	return &delta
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
		add(l, &earlier[0], -1)
		// Another instance may have been the hottest during the interval.
		l.HottestWait = max(l.HottestWait, l.FirstWait, 0)
		for _, wait := range l.InstanceWait {
			l.HottestWait = max(l.HottestWait, wait)
		}
		l.HottestWait = min(l.HottestWait, l.TotalWait())
	}
	return delta
}

// After returns the pool with the figures of a closed predecessor added, worker
// by worker, so that a pool's name never shows a falling count.
func (p Pool) After(predecessor Pool) Pool {
	if len(predecessor.Workers) > 0 {
		add(&p, &predecessor, +1)
	}
	return p
}

// Add adds each cumulative figure of other.
func (w *Worker) Add(other *Worker) { add(w, other, +1) }
