package main

import (
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

const (
	micro = time.Microsecond
	milli = time.Millisecond

	// name is that of the tasks and the lock that a mix is about.
	name = "measured"
)

// A mix is a program that times itself.
type mix struct {
	name       string
	size       int
	minWorkers int
	// run spawns n of something from the root task. What it returns is called once all tasks have ended.
	run func(t *sched.Task, n int) truths
}

// truths gives what counters should read, after a run that took this much of the workers' time.
type truths func(overall time.Duration) []truth

type truth struct {
	counter   string
	value     float64
	tolerance float64
}

var mixes = []mix{
	{"random-2%", 80_000, 1, percentiles(0, atRandom(0.02))},
	{"random-15%", 12_000, 1, percentiles(0, atRandom(0.15))},
	{"random-5%-among-2µs", 25_000, 1, percentiles(2*micro, atRandom(0.05))},
	{"every-8th", 14_000, 1, percentiles(0, every(8))},
	{"every-20th", 30_000, 1, percentiles(0, every(20))},
	{"every-32nd", 50_000, 1, percentiles(0, every(32))},
	{"holds-2ms", 150_000, 1, rareHolds(2*milli, every(2048))},
	{"holds-200µs", 150_000, 1, rareHolds(200*micro, atRandom(0.004))},
	{"mutex-tasks", 600, 2, mutexTasks},
	{"mutex-brief", 3000, 2, mutexBrief},
	{"sleep-tasks", 100, 1, sleepTasks},
	{"sleep-loop", 120, 1, sleepLoop},
	{"named-blocking", 150, 1, namedBlocking},
	{"named-group", 150, 1, namedGroup},
	{"named-blocked", 60, 1, namedBlocked},
	{"even-1ms", 150, 1, even(milli)},
	{"even-100µs", 1500, 1, even(100 * micro)},
	{"even-20µs", 7500, 1, even(20 * micro)},
}

// compute keeps the CPU for d, and returns how long that really took.
func compute(d time.Duration) time.Duration {
	start := time.Since(epoch)
	for {
		if took := time.Since(epoch) - start; took >= d {
			return took
		}
	}
}

// epoch lets compute read the monotonic clock alone, which is cheaper than time.Now.
var epoch = time.Now()

// A stopwatch adds up the time that several tasks compute.
type stopwatch struct{ total atomic.Int64 }

func (s *stopwatch) compute(d time.Duration) { s.total.Add(int64(compute(d))) }

func (s *stopwatch) idleRate(overall time.Duration) []truth {
	return []truth{{"/threads/idle-rate", 10000 * (1 - float64(s.total.Load())/float64(overall)), 0.1}}
}

func (s *stopwatch) namedTime(time.Duration) []truth {
	return []truth{{"/threads/time/cumulative@" + name, float64(s.total.Load()), 0.1}}
}

// A pattern says which events are the long ones.
type pattern func(i int) bool

func atRandom(share float64) pattern { return func(int) bool { return rand.Float64() < share } }

func every(period int) pattern { return func(i int) bool { return i%period == period-1 } }

// percentiles runs tiny tasks with some of 20 to 200 µs among them.
func percentiles(tiny time.Duration, long pattern) func(*sched.Task, int) truths {
	return func(t *sched.Task, n int) truths {
		durations := make([]time.Duration, n)
		for i := range durations {
			if durations[i] = tiny; long(i) {
				durations[i] = 20*micro + rand.N(180*micro)
			}
		}
		named := t.Named(name)
		for i := range durations {
			sched.Apply(named, func(_ *sched.Task, d *time.Duration) {
				if *d > 0 {
					*d = compute(*d)
				}
			}, &durations[i])
		}
		return func(time.Duration) (all []truth) {
			slices.Sort(durations)
			for _, p := range []struct {
				name string
				rank float64
			}{{"p50", 0.5}, {"p90", 0.9}, {"p99", 0.99}, {"p99.9", 0.999}} {
				// The program cannot time an empty task, so a percentile that falls on one is left out.
				if d := durations[int(math.Ceil(p.rank*float64(n)))-1]; d > 0 {
					all = append(all, truth{"/threads/time/" + p.name + "@" + name, float64(d), 0.1})
				}
			}
			return all
		}
	}
}

// rareHolds never contends. It cannot time its brief holds, which come to a percent or two.
func rareHolds(length time.Duration, long pattern) func(*sched.Task, int) truths {
	return func(_ *sched.Task, n int) truths {
		mu := lock.NewMutex(name)
		var held time.Duration
		for i := range n {
			isLong := long(i)
			mu.Lock()
			if isLong {
				held += compute(length)
			}
			mu.Unlock()
		}
		return func(time.Duration) []truth { return []truth{{"/locks/time/hold@" + name, float64(held), 0.1}} }
	}
}

// onEachWorker applies as many tasks as there are workers, each of which calls f n times.
func onEachWorker(t *sched.Task, n int, f func(*sched.Task)) {
	for range runtime.GOMAXPROCS(0) {
		t.Apply(func(t *sched.Task) {
			for range n {
				f(t)
			}
		})
	}
}

func mutexTasks(t *sched.Task, n int) truths {
	var mu sync.Mutex
	var s stopwatch
	for range n {
		t.Apply(func(*sched.Task) {
			mu.Lock()
			defer mu.Unlock()
			s.compute(250 * micro)
		})
	}
	return s.idleRate
}

// mutexBrief has blocks too short for a worker to be handed over.
func mutexBrief(t *sched.Task, n int) truths {
	var mu sync.Mutex
	var s stopwatch
	onEachWorker(t, n, func(*sched.Task) {
		s.compute(5 * micro)
		mu.Lock()
		defer mu.Unlock()
		s.compute(20 * micro)
	})
	return s.idleRate
}

func sleepTasks(t *sched.Task, n int) truths {
	var s stopwatch
	onEachWorker(t, n, func(*sched.Task) {
		s.compute(100 * micro)
		time.Sleep(milli)
	})
	return s.idleRate
}

func sleepLoop(t *sched.Task, n int) truths {
	var s stopwatch
	failIf(t, par.For(t.Context(), n, func(int) {
		s.compute(300 * micro)
		time.Sleep(milli)
	}))
	return s.idleRate
}

func namedBlocking(t *sched.Task, n int) truths {
	var s stopwatch
	onEachWorker(t.Named(name), n, func(t *sched.Task) {
		failIf(t, sched.Blocking(t.Context(), func() error {
			s.compute(milli)
			return nil
		}))
	})
	return s.namedTime
}

func namedGroup(t *sched.Task, n int) truths {
	var s stopwatch
	g, _ := par.WithContext(sched.WithName(t.Context(), name))
	for range n {
		g.Go(func() error {
			s.compute(milli)
			return nil
		})
	}
	failIf(t, g.Wait())
	return s.namedTime
}

// namedBlocked computes on both sides of a block, which is no part of its time.
func namedBlocked(t *sched.Task, n int) truths {
	var s stopwatch
	for range n {
		t.Named(name).Apply(func(*sched.Task) {
			s.compute(milli)
			time.Sleep(2 * milli)
			s.compute(milli)
		})
	}
	return s.namedTime
}

func even(length time.Duration) func(*sched.Task, int) truths {
	return func(t *sched.Task, n int) truths {
		durations, named := make([]time.Duration, n), t.Named(name)
		start := time.Now()
		for i := range durations {
			sched.Apply(named, func(_ *sched.Task, d *time.Duration) { *d = compute(length) }, &durations[i])
		}
		root := time.Since(start)
		return func(time.Duration) []truth {
			var total time.Duration
			for _, d := range durations {
				total += d
			}
			return []truth{
				{"/threads/time/cumulative", float64(root + total), 0.01},
				{"/threads/time/cumulative@" + name, float64(total), 0.01},
				{"/threads/count/cumulative@" + name, float64(n), 0},
			}
		}
	}
}

func failIf(t *sched.Task, err error) {
	if err != nil {
		t.Fail(err)
	}
}
