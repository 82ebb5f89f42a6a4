// Package snapshot knows every runtime of the process, and puts their figures
// and those of the locks together into one reading.
package snapshot

import (
	"fmt"
	"slices"
	"sync"

	"github.com/spindle/spindle/internal/measure"
	"github.com/spindle/spindle/internal/measure/clock"
	"github.com/spindle/spindle/internal/measure/reading"
	"github.com/spindle/spindle/internal/measure/userstat"
)

// A Source reads a runtime's workers. It returns the clock at that instant,
// and leaves the pool's ID and name to the registry.
type Source func() (pool reading.Pool, now int64)

// A slot is a pool name. It is used again once its runtime has closed, so
// memory follows the number of runtimes open at once.
type slot struct {
	name   string
	shared bool
	named  bool // it is for a named pool, and only for one of that name
	taken  bool
	source Source       // nil until the runtime has started
	closed reading.Pool // the sum of the runtimes that had the name before
}

var (
	mu    sync.Mutex // guards the rest and every Entry, and makes readers take turns
	slots []slot

	system     systemReader
	outsideAll outsideWorkers // for ReadAll
)

// An Entry is one runtime's place in the registry.
type Entry struct {
	id       int
	first    bool
	shared   bool             // never changes
	pools    []*Entry         // the named ones, which are read and closed with it
	baseline *reading.Process // the process when the runtime was made
	outside  outsideWorkers
	final    *reading.Process // set by Close
}

// Reserve takes the first pool name that is free. Runtimes that start by
// themselves are shared: they have names of their own, so that they never take
// "default", and nobody can call Read on them.
func Reserve(shared bool) *Entry {
	var answers userstat.Answers
	if !shared {
		answers = userstat.AskCounts()
	}
	mu.Lock()
	defer mu.Unlock()
	e, taken := &Entry{shared: shared}, 0
	for ; e.id < len(slots) && (slots[e.id].taken || slots[e.id].named || slots[e.id].shared != shared); e.id++ {
		if slots[e.id].shared == shared && !slots[e.id].named {
			taken++
		}
	}
	if e.id == len(slots) {
		slots = append(slots, slot{name: poolName(shared, taken+1), shared: shared})
	}
	slots[e.id].taken = true
	if e.first = taken == 0; !shared {
		system.Forget() // or the runtime would be charged with what came before it
		if e.baseline = withProcess(nil, clock.Now(), answers); e.first {
			e.baseline.Network = nil // a quicker locality may have sent to this one already
		}
	}
	return e
}

// Pool reserves a named pool of the runtime. Beyond the first runtime, the name has
// the runtime's in front, as in runtime-2.io. The result only needs its Publish.
func (e *Entry) Pool(name string) *Entry {
	mu.Lock()
	defer mu.Unlock()
	if !e.first {
		name = slots[e.id].name + "." + name
	}
	id := slices.IndexFunc(slots, func(s slot) bool { return s.name == name })
	if id < 0 {
		id, slots = len(slots), append(slots, slot{name: name, named: true})
	}
	pool := &Entry{id: id}
	e.pools = append(e.pools, pool)
	slices.SortFunc(e.pools, func(a, b *Entry) int { return a.id - b.id })
	return pool
}

func poolName(shared bool, number int) string {
	switch {
	case shared && number == 1:
		return "shared"
	case shared:
		return fmt.Sprint("shared-", number)
	case number == 1:
		return "default"
	}
	return fmt.Sprint("runtime-", number)
}

// First reports whether the pool has the first name of its kind.
func (e *Entry) First() bool { return e.first }

// ID returns the number of the pool.
func (e *Entry) ID() int { return e.id }

// Publish makes the runtime visible to readers. It comes before Read and Close.
func (e *Entry) Publish(source Source) {
	mu.Lock()
	defer mu.Unlock()
	slots[e.id].source = source
}

// Read returns the runtime's figures, with what the locks of the process did
// during its life.
func (e *Entry) Read() *reading.Process {
	var answers userstat.Answers
	if !e.closed() {
		answers = userstat.Ask()
	}
	mu.Lock()
	defer mu.Unlock()
	if e.final != nil {
		return e.final
	}
	return e.read(answers)
}

func (e *Entry) closed() bool {
	mu.Lock()
	defer mu.Unlock()
	return e.final != nil
}

func (e *Entry) read(answers userstat.Answers) *reading.Process {
	var pools []reading.Pool
	var now int64
	began := clock.Now()
	for _, member := range append([]*Entry{e}, e.pools...) { // a runtime's name is older than its pools'
		pool, at := slots[member.id].source()
		pools, now = append(pools, named(pool, member.id)), at
	}
	own := withProcess(pools, now, answers).Since(e.baseline)
	own.Origin = e.baseline.To
	e.outside.complete(own, clock.Now()-began)
	return own
}

// Close takes the runtime's last reading and frees its name.
func (e *Entry) Close() {
	var answers userstat.Answers
	if !e.shared {
		answers = userstat.Ask()
	}
	mu.Lock()
	defer mu.Unlock()
	if s := &slots[e.id]; s.shared {
		last, _ := s.source()
		s.free(last)
		return
	}
	system.Forget() // the last reading stays, so it must not lag
	e.final, e.baseline = e.read(answers), nil
	for _, last := range e.final.Pools {
		slots[last.ID].free(last)
	}
}

func (s *slot) free(last reading.Pool) {
	s.taken, s.source, s.closed = false, nil, last.After(s.closed)
}

// Refresh makes the next reading's figures from files new ones.
func Refresh() {
	mu.Lock()
	defer mu.Unlock()
	system.Forget()
}

// ReadAll returns the figures of the whole process. A pool's name covers every
// runtime that has had it.
func ReadAll() *reading.Process {
	answers := userstat.Ask()
	mu.Lock()
	defer mu.Unlock()
	var pools []reading.Pool
	began := clock.Now()
	now := began
	for id, s := range slots {
		pool := s.closed
		if s.source != nil {
			pool, now = s.source()
			pool = pool.After(s.closed)
		}
		if len(pool.Workers) > 0 {
			pools = append(pools, named(pool, id))
		}
	}
	all := withProcess(pools, now, answers)
	outsideAll.complete(all, clock.Now()-began)
	return all
}

func withProcess(pools []reading.Pool, now int64, answers userstat.Answers) *reading.Process {
	return member.Load().Stamp(&reading.Process{
		To: now, Pools: pools, System: system.Read(now),
		Locks: measure.Locks.Read(now), Waits: measure.Signals.Read(now), Users: userstat.Read(answers),
	})
}

func named(pool reading.Pool, id int) reading.Pool {
	pool.ID, pool.Name = id, slots[id].name
	return pool
}
