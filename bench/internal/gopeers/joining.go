package gopeers

import (
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"github.com/spindle/spindle/bench/internal/work"
)

// joiningStarters returns the workloads in which a caller waits for what it has started.
func (l Library) joiningStarters() work.Starters {
	switch l {
	case Goroutines:
		return work.Starters{
			work.Fib: work.Computing(func(job work.Job) (uint64, error) { return fib(job.Size), nil }).Start,
			work.Skynet: work.Computing(func(job work.Job) (uint64, error) {
				return skynet(0, work.SkynetLeaves(job.Depth)), nil
			}).Start,
			work.Loop:      work.Looping(chunkedLoop).Start,
			work.SmallLoop: work.Looping(chunkedLoop).Start,
			work.Matmul:    work.Multiplying(func(p work.Product) error { matmul(p); return nil }).Start,
			work.Sort:      work.Sorting(parallelSort).Start,
			work.RoundTrip: work.Tripping(goroutineTrip).Start,
			work.Suspended: work.Suspending(blockOnChannel).Start,
		}
	case Errgroup:
		return work.Starters{
			work.SmallLoop: work.Looping(errgroupLoop).Start,
			work.RoundTrip: work.Tripping(errgroupTrip).Start,
		}
	default:
		return nil
	}
}

// A half is a goroutine's result and the means to wait for it, in one allocation.
type half struct {
	done   sync.WaitGroup
	result uint64
}

// fib keeps one half for itself, so a fork costs one goroutine.
func fib(n int) uint64 {
	if n < 2 {
		return uint64(n)
	}
	var other half
	other.done.Add(1)
	go func() { other.result = fib(n - 1); other.done.Done() }()
	own := fib(n - 2)
	other.done.Wait()
	return own + other.result
}

// skynet wakes a parent once, where a channel could wake it for each child.
func skynet(first, leaves uint64) uint64 {
	if leaves == 1 {
		return first
	}
	var children struct {
		done sync.WaitGroup
		sums [work.SkynetFanout]uint64
	}
	each := leaves / work.SkynetFanout
	children.done.Add(work.SkynetFanout)
	for i := range uint64(work.SkynetFanout) {
		go func() { children.sums[i] = skynet(first+i*each, each); children.done.Done() }()
	}
	children.done.Wait()
	var sum uint64
	for _, part := range children.sums {
		sum += part
	}
	return sum
}

func chunkedLoop(items *work.Items) error {
	workers := runtime.GOMAXPROCS(0)
	chunk := (items.Len() + workers - 1) / workers
	var running sync.WaitGroup
	for lo := 0; lo < items.Len(); lo += chunk {
		running.Go(func() { items.Range(lo, min(lo+chunk, items.Len())) })
	}
	running.Wait()
	return nil
}

func errgroupLoop(items *work.Items) error {
	var g errgroup.Group
	for i := range items.Len() {
		g.Go(func() error { items.Item(i); return nil })
	}
	return g.Wait()
}

func matmul(p work.Product) {
	switch first, second, order := p.Step(); order {
	case work.Together:
		both(func() { matmul(first) }, func() { matmul(second) })
	case work.InTurn:
		matmul(first)
		matmul(second)
	case work.Done:
	}
}

func both(a, b func()) {
	var other sync.WaitGroup
	other.Go(a)
	b()
	other.Wait()
}

// parallelSort makes enough parts for the workers to even out their loads.
func parallelSort(numbers []int64) error {
	quicksort(numbers, 8*runtime.GOMAXPROCS(0))
	return nil
}

// quicksort partitions the numbers into so many parts, and leaves each to [slices.Sort].
func quicksort(numbers []int64, parts int) {
	var sample [63]int64
	if parts <= 1 || len(numbers) < len(sample) {
		slices.Sort(numbers)
		return
	}
	for i := range sample {
		sample[i] = numbers[len(numbers)/len(sample)*i]
	}
	slices.Sort(sample[:])
	pivot, lower := sample[len(sample)/2], 0
	for i, x := range numbers {
		// Swapping every time leaves no branch to mispredict.
		numbers[i], numbers[lower] = numbers[lower], x
		step := 0
		if x < pivot {
			step = 1
		}
		lower += step
	}
	both(func() { quicksort(numbers[:lower], parts/2) }, func() { quicksort(numbers[lower:], parts/2) })
}

func goroutineTrip(count *int64) error {
	var task sync.WaitGroup
	task.Add(1)
	go func() { *count++; task.Done() }()
	task.Wait()
	return nil
}

func errgroupTrip(count *int64) error {
	var g errgroup.Group
	g.Go(func() error { *count++; return nil })
	return g.Wait()
}

func blockOnChannel(crowd *work.Crowd) (release func() error) {
	gate := make(chan struct{})
	var running sync.WaitGroup
	wait := func() {
		crowd.Arrive()
		<-gate
		crowd.Leave()
		running.Done()
	}
	running.Add(crowd.Size)
	for range crowd.Size {
		go wait()
	}
	return func() error {
		close(gate)
		running.Wait()
		return nil
	}
}
