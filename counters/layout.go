package counters

import (
	"slices"

	"github.com/spindle/spindle/internal/measure/reading"
)

// A layout keeps the places of one instance from reading to reading. They
// depend only on the depth and on which pools and workers there are.
type layout struct {
	places []place
	short  place // places[0] under the label "total"
	depth  depth
	pools  []reading.Pool // of the reading that the places point into
}

// placesIn is in.places, but its result is good only until the next call.
func (l *layout) placesIn(p *reading.Process, in instance, d depth) ([]place, error) {
	if l.places != nil && l.depth == d && sameWorkers(l.pools, p.Pools) {
		for i := range l.places {
			l.places[i].moveTo(p.Pools)
		}
	} else {
		var err error
		if l.places, err = in.places(p, d); err != nil {
			return nil, err
		}
	}
	l.depth, l.pools, l.short = d, p.Pools, l.places[0]
	l.short.label = "total"
	return l.places, nil
}

func sameWorkers(a, b []reading.Pool) bool {
	return slices.EqualFunc(a, b, func(a, b reading.Pool) bool {
		return a.ID == b.ID && a.Name == b.Name && len(a.Workers) == len(b.Workers)
	})
}

// moveTo points a place at another reading of the same pools and workers.
func (at *place) moveTo(pools []reading.Pool) {
	if len(at.pools) > 0 {
		at.pools = fromPool(pools, at.pools[0].ID)[:len(at.pools)]
	}
	for i := range at.members {
		m := &at.members[i]
		m.pool = &fromPool(pools, m.id.Pool)[0]
		m.Worker = &m.pool.Workers[m.id.Index]
	}
	at.durations = nil
}

// fromPool returns the pools from the one with an ID on.
func fromPool(pools []reading.Pool, id int) []reading.Pool {
	for pools[0].ID != id {
		pools = pools[1:]
	}
	return pools
}
