package main

import (
	"context"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"
	"sync/atomic"
	"time"

	"github.com/spindle/spindle/bench/internal/work"
	"github.com/spindle/spindle/counters/explain"
	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

// second was written without sight of the rules, or of their verdicts on it. The
// strengths aim to cost 20%, 35% and about 50% of two workers' time. They come from
// the arithmetic in the comments, and were not tuned by measurement.
var second = []program{
	{"pipeline", healthy, pipeline, nil},
	{"wavefront", healthy, wavefront, nil},
	{"cache-fill", explain.LockWait, cacheFill, nil},
	{"sort-between-loops", explain.Serial, sortBetweenLoops, nil},
	{"huge-last-file", explain.LongTask, hugeLastFile, nil},
	{"task-per-pixel", explain.SmallTasks, taskPerPixel, nil},
	{"backend-calls", explain.Blocking, backendCalls, nil},
	{"catalogue-pages", explain.Collector, cataloguePages, nil},
	{"shared-histogram", explain.Interference, sharedHistogram, nil},
	// Each neighbour takes an equal share of one CPU: 25%, 50% and 58% in all.
	{"rationed-jobs", explain.OtherProcess, rationedJobs, func(s strength) stage {
		return stage{neighbours: pick(s, []int{1}, []int{2}, []int{2, 1})}
	}},
}

// narrow returns the part of the run for which only one of two workers can work.
func (s strength) narrow() float64 { return pick(s, 0.4, 0.7, 0.97) }

func times(d time.Duration, factor float64) time.Duration { return time.Duration(float64(d) * factor) }

// pipeline has a cheap reader and a cheap writer around four coders.
func pipeline(t *sched.Task, s strength) {
	ctx, each := t.Context(), pick(s, 100*us, 300*us, ms)
	raw, coded := lock.NewChan[int](64), lock.NewChan[int](64)
	raw.SetName("raw")
	coded.SetName("coded")
	t.Named("read").Apply(func(*sched.Task) {
		defer raw.Close()
		for block := range int(2 * wall / each) {
			compute(each / 20)
			check(raw.Send(ctx, block))
		}
	})
	t.Named("write").Apply(func(*sched.Task) {
		for range coded.All(ctx) {
			compute(each / 20)
		}
	})
	defer coded.Close()
	coders, _ := par.WithContext(sched.WithName(ctx, "code"))
	for range 4 {
		coders.Go(func() error {
			for block := range raw.All(ctx) {
				compute(each * 18 / 20)
				check(coded.Send(ctx, block))
			}
			return nil
		})
	}
	check(coders.Wait())
}

// wavefront fills a table in which a tile needs those above and to its left. The
// longest chain has 2n of the n² tiles, so at most 1/n of the time is idle.
func wavefront(t *sched.Task, s strength) {
	n := pick(s, 56, 44, 32)
	each := 2 * wall / time.Duration(n*n)
	edge := sched.NewPromise[int]()
	edge.Fulfil(0, nil)
	row := slices.Repeat([]*sched.Future[int]{edge.Future()}, n+1)
	for range n {
		for x := 1; x <= n; x++ {
			row[x] = sched.Then(t, sched.WhenAll(row[x-1], row[x]), func(_ *sched.Task, scores []int) (int, error) {
				compute(each)
				return slices.Max(scores) + 1, nil
			})
		}
	}
	_, err := row[n].Get(t.Context())
	check(err)
}

// cacheFill computes a missing entry under the write lock. The fills add up to the
// wall time, and the rest of the work keeps the second worker busy for a part of it.
func cacheFill(t *sched.Task, s strength) {
	const keys, usesOfKey = 500, 4
	var mu lock.RWMutex
	mu.SetName("cache")
	cached := map[int]bool{}
	check(par.For(t.Context(), keys*usesOfKey, func(request int) {
		key := request / usesOfKey
		mu.RLock()
		hit := cached[key]
		mu.RUnlock()
		if !hit {
			mu.Lock()
			if !cached[key] {
				compute(wall / keys)
				cached[key] = true
			}
			mu.Unlock()
		}
		compute(times(wall/keys/usesOfKey, 1-s.narrow()))
	}))
}

// sortBetweenLoops is a simulation that sorts its particles after each step. The
// loop is sized by the sort before it, so that the shares hold on any machine.
func sortBetweenLoops(t *sched.Task, s strength) {
	positions := make([]float64, 60_000)
	for start := time.Now(); time.Since(start) < wall; {
		began := time.Now()
		for i := range positions {
			positions[i] = rand.Float64()
		}
		slices.Sort(positions)
		loop(t, times(2*time.Since(began), 1/s.narrow()-1), 20*us)
	}
}

// hugeLastFile compresses a stream of small files that ends in a huge one.
func hugeLastFile(t *sched.Task, s strength) {
	huge := times(wall, s.narrow())
	files := append(slices.Repeat([]time.Duration{400 * us}, int(2*(wall-huge)/(400*us))), huge)
	check(par.ForEachSeq(sched.WithName(t.Context(), "compress"), slices.Values(files), compute))
}

// taskPerPixel has a task for each band, row and pixel. Queueing and starting
// one is taken to cost 15 ns.
func taskPerPixel(t *sched.Task, s strength) {
	const width, rowsOfBand, cost = 640, 64, 15
	type pixel struct{ x, steps int }
	each := pick[time.Duration](s, 60, 28, 12)
	steps := work.StepsFor(each)
	shade := func(_ *sched.Task, p pixel) { spin(p.steps) }
	row := func(t *sched.Task) {
		for x := range width {
			sched.Apply(t, shade, pixel{x, steps})
		}
	}
	for range 2 * wall / (each + cost) / (width * rowsOfBand) {
		t.Apply(func(t *sched.Task) {
			for range rowsOfBand {
				t.Apply(row)
			}
		})
	}
}

// backendCalls serves requests that each wait on a Go channel for a backend's answer.
func backendCalls(t *sched.Task, s strength) {
	const latency = 1500 * us
	busy := pick(s, 6000*us, 2800*us, 1300*us)
	requests, _ := par.WithContext(sched.WithName(t.Context(), "request"))
	requests.SetLimit(16)
	for range 2 * wall / (busy + latency) {
		requests.Go(func() error {
			compute(busy / 4)
			answer := make(chan struct{})
			time.AfterFunc(latency, func() { close(answer) })
			<-answer
			compute(busy * 3 / 4)
			return nil
		})
	}
	check(requests.Wait())
}

// cataloguePages grows each page from nothing, which allocates twice its size, beside
// a catalogue of 4 MB. So every 4 MB of garbage has that marked, taken to cost 2 ms.
func cataloguePages(t *sched.Task, s strength) {
	type product struct {
		name    string
		related *product
	}
	catalogue := make(map[int]*product, 60_000)
	for id := range 60_000 {
		catalogue[id] = &product{"product " + strconv.Itoa(id), catalogue[id/2]}
	}
	size := pick(s, 128, 256, 512) << 10
	check(par.For(t.Context(), pick(s, 950, 750, 550), func(id int) {
		page := append(make([]byte, 0, 1<<10), catalogue[id].name...)
		for cap(page) < size {
			page = append(make([]byte, 0, 2*cap(page)), page...)
		}
		compute(400 * us)
		runtime.KeepAlive(page)
	}))
}

// sharedHistogram counts into bins that share a cache line. Fetching that from the
// other core is taken to cost 20 ns.
func sharedHistogram(t *sched.Task, s strength) {
	const cost = 20
	each := pick[time.Duration](s, 80, 37, 17)
	steps := work.StepsFor(each)
	bins := new([8]atomic.Int64)
	check(par.Range(t.Context(), int(2*wall/(each+cost)), func(lo, hi int) {
		for i := lo; i < hi; i++ {
			spin(steps)
			bins[i%len(bins)].Add(1)
		}
	}))
}

// rationedJobs would scale: its semaphore has room for more jobs than there are workers.
func rationedJobs(t *sched.Task, s strength) {
	memory := lock.NewSemaphore(16)
	memory.SetName("memory")
	jobs := times(2*wall, pick(s, 0.75, 0.5, 0.42)) / (500 * us)
	check(par.TryFor(t.Context(), int(jobs), func(ctx context.Context, job int) error {
		need := int64(1 + job%4)
		if err := memory.Acquire(ctx, need); err != nil {
			return err
		}
		defer memory.Release(need)
		compute(500 * us)
		return nil
	}))
}
