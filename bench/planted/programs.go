package main

import (
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spindle/spindle/bench/internal/work"
	"github.com/spindle/spindle/counters/explain"
	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

const (
	us = time.Microsecond
	ms = time.Millisecond

	// wall is how long a program aims to take on two workers.
	wall = 250 * ms

	healthy = explain.Kind(explain.Healthy)
)

// A strength is 0, 1 or 2. In a healthy program it picks the length of the tasks.
type strength int

func pick[T any](s strength, weak, medium, strong T) T { return [...]T{weak, medium, strong}[s] }

// alone returns for how long one of two workers must idle to lose 20%, 30% or 45%.
func (s strength) alone() time.Duration { return wall * pick[time.Duration](s, 40, 60, 90) / 100 }

// A program has one planted cause, or none.
type program struct {
	name    string
	planted explain.Kind
	root    func(*sched.Task, strength)
	stage   func(strength) stage // nil for the zero stage
}

// A stage is what surrounds a program. The zero value is two pinned workers
// under GOMAXPROCS=2.
type stage struct {
	workers, maxProcs int
	unpinned          bool
	neighbours        []int   // the workers of each other process
	quota             float64 // in CPUs
}

// sets holds the programs. The rules were made with the first set in view. A
// later one, written without changing them, goes in a file of its own.
var sets = map[string][]program{"first": first, "second": second}

var first = []program{
	{"flat", healthy, even, nil},
	{"flat-unpinned", healthy, even, unpinned},
	{"fork-tree", healthy, func(t *sched.Task, s strength) {
		leaf := pick(s, 5*us, 50*us, 500*us)
		forkTree(t, int(2*wall/leaf), leaf)
	}, nil},
	{"loop", healthy, func(t *sched.Task, s strength) { loop(t, 2*wall, pick(s, us, 20*us, ms)) }, nil},
	{"brief-lock", healthy, func(t *sched.Task, s strength) {
		holding(t, lock.NewMutex("tally"), 100*us, pick(s, us, 3*us, 10*us))
	}, nil},
	{"readers", healthy, func(t *sched.Task, s strength) {
		mu := new(lock.RWMutex)
		mu.SetName("table")
		each := pick(s, 20*us, 100*us, ms)
		spawn(t, int(2*wall/each), func() { mu.RLock(); compute(each); mu.RUnlock() })
	}, nil},
	{"polite-sleep", healthy, func(t *sched.Task, s strength) {
		for range pick(s, 4, 16, 64) {
			t.Apply(func(t *sched.Task) { check(sched.Sleep(t.Context(), 50*ms)) })
		}
		even(t, 1)
	}, nil},

	{"mutex", explain.LockWait, func(t *sched.Task, s strength) { holding(t, lock.NewMutex("hot"), 100*us, held(s, 100*us)) }, nil},
	{"mutex-unnamed", explain.LockWait, func(t *sched.Task, s strength) { holding(t, new(lock.Mutex), ms, held(s, ms)) }, unpinned},
	{"writers", explain.LockWait, func(t *sched.Task, s strength) { holding(t, new(lock.RWMutex), 400*us, held(s, 400*us)) }, nil},

	{"prologue", explain.Serial, func(t *sched.Task, s strength) { compute(s.alone()); loop(t, 2*(wall-s.alone()), 100*us) }, nil},
	{"chain", explain.Serial, func(t *sched.Task, s strength) { loop(t, 2*(wall-s.alone()), 100*us); chain(t, int(s.alone()/ms)) }, nil},
	{"rounds", explain.Serial, func(t *sched.Task, s strength) {
		for range 20 {
			compute(s.alone() / 20)
			loop(t, 2*(wall-s.alone())/20, 50*us)
		}
	}, nil},

	{"straggler", explain.LongTask, func(t *sched.Task, s strength) {
		var left atomic.Int64
		left.Store(int64(2 * (wall - s.alone()) / (100 * us)))
		spawn(t, int(left.Load()), func() {
			if compute(100 * us); left.Add(-1) == 0 {
				compute(s.alone())
			}
		})
	}, nil},
	{"uneven-halves", explain.LongTask, func(t *sched.Task, s strength) {
		t.Named("large").Apply(func(*sched.Task) { compute(wall) })
		t.Named("small").Apply(func(*sched.Task) { compute(wall - s.alone()) })
	}, nil},

	{"tiny-tree", explain.SmallTasks, func(t *sched.Task, s strength) {
		each := pick[time.Duration](s, 80, 30, 5)
		sched.Apply(t, applyTree, subtree{int(2 * wall / (each + 30)), work.StepsFor(each)})
	}, nil},
	{"tiny-flat", explain.SmallTasks, func(t *sched.Task, s strength) {
		each := pick[time.Duration](s, 80, 30, 5)
		leaf := subtree{1, work.StepsFor(each)}
		for range wall / (each + 50) {
			sched.Apply(t, applyTree, leaf)
		}
	}, nil},

	{"sleep", explain.Blocking, sleeping, nil},
	{"sleep-unpinned", explain.Blocking, sleeping, unpinned},
	{"sync-mutex", explain.Blocking, func(t *sched.Task, s strength) { holding(t, new(sync.Mutex), ms, held(s, ms)) }, nil},

	{"garbage", explain.Collector, func(t *sched.Task, s strength) {
		live := list(pick(s, 100_000, 200_000, 400_000))
		check(par.For(t.Context(), 2000, func(int) { compute(50 * us); runtime.KeepAlive(list(pick(s, 1000, 1500, 2000))) }))
		runtime.KeepAlive(live)
	}, nil},
	{"buffers", explain.Collector, func(t *sched.Task, s strength) {
		live := list(200_000)
		check(par.For(t.Context(), 2000, func(int) { compute(80 * us); runtime.KeepAlive(make([]byte, pick(s, 64, 128, 256)<<10)) }))
		runtime.KeepAlive(live)
	}, nil},

	{"few-processors", explain.Oversubscribed, half, func(s strength) stage { return stage{workers: pick(s, 2, 3, 4), maxProcs: 1} }},
	{"many-workers", explain.Oversubscribed, func(t *sched.Task, _ strength) { loop(t, time.Duration(runtime.NumCPU())*wall, 100*us) },
		func(s strength) stage {
			workers := runtime.NumCPU() * pick(s, 3, 4, 8) / 2
			return stage{workers: workers, maxProcs: workers}
		}},
	{"quota", explain.Quota, half, func(s strength) stage { return stage{quota: pick(s, 1.4, 1, 0.7)} }},
	{"neighbour", explain.OtherProcess, half, func(s strength) stage { return stage{neighbours: pick(s, []int{1}, []int{2}, []int{2, 2})} }},

	{"shared-word", explain.Interference, func(t *sched.Task, s strength) {
		var word atomic.Int64
		hammer(t, s, func(int) *atomic.Int64 { return &word })
	}, nil},
	{"false-sharing", explain.Interference, func(t *sched.Task, s strength) {
		var words [2]atomic.Int64
		hammer(t, s, func(worker int) *atomic.Int64 { return &words[worker&1] })
	}, nil},
}

func unpinned(strength) stage { return stage{unpinned: true} }

// compute does fixed arithmetic, which takes longer if its thread is held up.
func compute(d time.Duration) { spin(work.StepsFor(d)) }

func spin(steps int) { runtime.KeepAlive(work.Spin(1, steps)) }

func spawn(t *sched.Task, n int, body func()) {
	task := func(*sched.Task) { body() }
	for range n {
		t.Apply(task)
	}
}

func even(t *sched.Task, s strength) {
	each := pick(s, 10*us, 100*us, 2*ms)
	spawn(t, int(2*wall/each), func() { compute(each) })
}

func half(t *sched.Task, _ strength) { loop(t, wall, 100*us) }

func loop(t *sched.Task, total, each time.Duration) {
	check(par.For(t.Context(), int(total/each), func(int) { compute(each) }))
}

func forkTree(t *sched.Task, leaves int, leaf time.Duration) {
	if leaves == 1 {
		compute(leaf)
		return
	}
	sched.Join(t, func(t *sched.Task) { forkTree(t, leaves/2, leaf) }, func(t *sched.Task) { forkTree(t, leaves-leaves/2, leaf) })
}

type subtree struct{ tasks, steps int }

func applyTree(t *sched.Task, s subtree) {
	spin(s.steps)
	for _, tasks := range [...]int{(s.tasks - 1) / 2, s.tasks / 2} {
		if tasks > 0 {
			sched.Apply(t, applyTree, subtree{tasks, s.steps})
		}
	}
}

func chain(t *sched.Task, links int) {
	if compute(ms); links > 1 {
		t.Apply(func(t *sched.Task) { chain(t, links-1) })
	}
}

// held returns the part of a task under a lock that leaves two workers 20%, 33% or 47% idle.
func held(s strength, each time.Duration) time.Duration {
	return each * pick[time.Duration](s, 63, 75, 95) / 100
}

func holding(t *sched.Task, mu sync.Locker, each, hold time.Duration) {
	spawn(t, int(wall/max(hold, each/2)), func() {
		compute(each - hold)
		mu.Lock()
		compute(hold)
		mu.Unlock()
	})
}

func sleeping(t *sched.Task, s strength) {
	awake := pick(s, 4*ms, 2*ms, ms/2)
	spawn(t, int(2*wall/(awake+ms)), func() { compute(awake); time.Sleep(ms) })
}

type node struct{ next *node }

func list(n int) (head *node) {
	for range n {
		head = &node{head}
	}
	return head
}

func hammer(t *sched.Task, s strength, wordOf func(worker int) *atomic.Int64) {
	between := pick[time.Duration](s, 30, 15, 5)
	steps := work.StepsFor(between)
	for range wall / (between + 20) / 2000 {
		t.Apply(func(t *sched.Task) {
			word := wordOf(t.Worker())
			for range 2000 {
				spin(steps)
				word.Add(1)
			}
		})
	}
}

// check is for errors that only a broken runtime gives.
func check(err error) {
	if err != nil {
		panic(err)
	}
}
