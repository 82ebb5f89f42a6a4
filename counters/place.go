package counters

import (
	"errors"
	"fmt"
	"slices"
	"strconv"

	"github.com/spindle/spindle/internal/measure/hist"
	"github.com/spindle/spindle/internal/measure/reading"
	"github.com/spindle/spindle/internal/text"
)

// A place is a part of the process that has figures of its own.
type place struct {
	level   level
	label   string // what follows the locality in a printed name
	members []member
	pools   []reading.Pool // those that it covers whole
	implied bool           // it was not asked for by name, and shows only if its figure is not 0

	durations *hist.Counts // of all its tasks, once a counter has had to merge them
}

// A member is a worker and its address.
type member struct {
	*reading.Worker
	id   reading.WorkerID
	pool *reading.Pool
}

func membersOf(pools ...reading.Pool) []member {
	var members []member
	for at := range pools {
		pool := &pools[at]
		members = slices.Grow(members, len(pool.Workers))
		for i := range pool.Workers {
			members = append(members, member{&pool.Workers[i], reading.WorkerID{Pool: pool.ID, Index: i}, pool})
		}
	}
	return members
}

func processPlace(p *reading.Process) place {
	return place{level: levelProcess, label: "total/total", members: membersOf(p.Pools...), pools: p.Pools}
}

func externalPlace(implied bool) place {
	return place{level: levelExternal, label: "external/total", implied: implied}
}

// poolPlace takes a slice of one.
func poolPlace(pool []reading.Pool) place {
	return place{level: levelPool, label: "pool#" + pool[0].Name + "/total", members: membersOf(pool...), pools: pool}
}

func workerLabel(pool, number string) string { return "pool#" + pool + "/worker-thread#" + number }

func workerPlace(m member) place {
	return place{level: levelWorker, label: workerLabel(m.pool.Name, strconv.Itoa(m.id.Index)), members: []member{m}}
}

func workerPlaces(members []member) []place {
	places := make([]place, len(members))
	for i, m := range members {
		places[i] = workerPlace(m)
	}
	return places
}

// places returns what an instance stands for, at every level. The caller keeps
// the levels that a counter type has.
func (in instance) places(p *reading.Process, d depth) ([]place, error) {
	switch in.level {
	case levelExternal:
		return []place{externalPlace(false)}, nil
	case levelProcess:
		total := processPlace(p)
		if !in.hasParts || d == totalsOnly {
			return []place{total}, nil
		}
		return slices.Concat([]place{total}, workerPlaces(total.members), []place{externalPlace(true)}), nil
	}
	pools, err := in.pools(p)
	if err != nil {
		return nil, err
	}
	if in.level == levelWorker {
		return in.workers(membersOf(pools...))
	}
	var places []place
	for i := range pools {
		pool := poolPlace(pools[i : i+1])
		places = append(places, pool)
		if in.hasParts && d != totalsOnly {
			places = append(places, workerPlaces(pool.members)...)
		}
	}
	return places, nil
}

func (in instance) pools(p *reading.Process) ([]reading.Pool, error) {
	if len(p.Pools) == 0 {
		return nil, errNoWorkers
	}
	if in.pool == "" || in.pool == "*" {
		return p.Pools, nil
	}
	var names []string
	for _, pool := range p.Pools {
		if pool.Name == in.pool {
			return []reading.Pool{pool}, nil
		}
		names = append(names, pool.Name)
	}
	return nil, errors.New("there is no such pool; the nearest is pool#" + text.Nearest(in.pool, names))
}

// workers picks from members by number: within the pool if the instance names
// one, and otherwise through all pools.
func (in instance) workers(members []member) ([]place, error) {
	var places []place
	highest := 0
	for number, m := range members {
		if in.pool != "" {
			number = m.id.Index
		}
		highest = max(highest, number)
		if in.worker == "*" {
			places = append(places, in.spell(m, strconv.Itoa(number)))
		} else if wanted, err := strconv.Atoi(in.worker); err == nil && wanted == number {
			places = append(places, in.spell(m, in.worker))
		}
	}
	if len(places) == 0 {
		return nil, fmt.Errorf("there is no such worker; the last is worker-thread#%d", highest)
	}
	return places, nil
}

// spell labels a worker as HPX does, which prints three parts as they were typed.
func (in instance) spell(m member, number string) place {
	at := workerPlace(m)
	switch {
	case in.pool != "":
		at.label = workerLabel(m.pool.Name, number)
	case in.shape == shapeWorkerTotal:
		at.label = "worker-thread#" + number + "/total"
	}
	return at
}
