package main

import (
	"context"
	"sync/atomic"

	"github.com/spindle/spindle/bench/internal/work"
	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

// onRuntime starts a workload that is checked by its result, so that its tasks count nothing.
func onRuntime(run func(*sched.Runtime) work.Run, opts ...sched.Option) work.Starter {
	return func(workers int) (work.Runner, error) {
		rt, err := newRuntime(workers, opts)
		if err != nil {
			return work.Runner{}, err
		}
		return work.Runner{Run: run(rt), Close: rt.Close}, nil
	}
}

func runRoot(rt *sched.Runtime, root func(*sched.Task)) error {
	return rt.Run(context.Background(), func(t *sched.Task) error {
		root(t)
		return nil
	})
}

func computing(rt *sched.Runtime, root func(*sched.Task, work.Job) (uint64, error)) work.Run {
	return work.Computing(func(job work.Job) (result uint64, err error) {
		err = rt.Run(context.Background(), func(t *sched.Task) (err error) {
			result, err = root(t, job)
			return err
		})
		return result, err
	})
}

func forkFib(rt *sched.Runtime) work.Run {
	return computing(rt, func(t *sched.Task, job work.Job) (uint64, error) { return fibByFork(t, job.Size), nil })
}

func fibByFork(t *sched.Task, n int) uint64 {
	if n < 2 {
		return uint64(n)
	}
	a, b := sched.Fork(t, fibByFork, n-1, n-2)
	return a + b
}

func joinFib(rt *sched.Runtime) work.Run {
	return computing(rt, func(t *sched.Task, job work.Job) (uint64, error) { return fibByJoin(t, job.Size), nil })
}

func fibByJoin(t *sched.Task, n int) uint64 {
	if n < 2 {
		return uint64(n)
	}
	var a, b uint64
	sched.Join(t, func(t *sched.Task) { a = fibByJoin(t, n-1) }, func(t *sched.Task) { b = fibByJoin(t, n-2) })
	return a + b
}

func forkHalves(rt *sched.Runtime) work.Run {
	return work.Meeting(func(half func()) error {
		return runRoot(rt, func(t *sched.Task) { sched.Fork(t, callHalf, half, half) })
	})
}

func callHalf(_ *sched.Task, half func()) (nothing struct{}) {
	half()
	return nothing
}

func joinHalves(rt *sched.Runtime) work.Run {
	return work.Meeting(func(half func()) error {
		call := func(*sched.Task) { half() }
		return runRoot(rt, func(t *sched.Task) { sched.Join(t, call, call) })
	})
}

func forkSkynet(rt *sched.Runtime) work.Run {
	return computing(rt, func(t *sched.Task, job work.Job) (uint64, error) {
		return skynetByFork(t, subtrees{0, work.SkynetLeaves(job.Depth)}, 0), nil
	})
}

// subtrees are neighbours with so many leaves each.
type subtrees struct{ first, leaves uint64 }

func skynetByFork(t *sched.Task, s subtrees, i int) uint64 {
	first := s.first + uint64(i)*s.leaves
	if s.leaves == 1 {
		return first
	}
	return sched.ForkRange(t, work.SkynetFanout, skynetByFork, subtrees{first, s.leaves / work.SkynetFanout}, plus)
}

func plus(a, b uint64) uint64 { return a + b }

func asyncSkynet(rt *sched.Runtime) work.Run {
	return computing(rt, func(t *sched.Task, job work.Job) (uint64, error) { return skynet(t, 0, work.SkynetLeaves(job.Depth)) })
}

func skynet(t *sched.Task, first, leaves uint64) (uint64, error) {
	if leaves == 1 {
		return first, nil
	}
	var children [work.SkynetFanout]*sched.Future[uint64]
	each := leaves / work.SkynetFanout
	for i := range uint64(work.SkynetFanout) {
		children[i] = sched.Async(t, func(t *sched.Task) (uint64, error) { return skynet(t, first+i*each, each) })
	}
	var sum uint64
	for _, child := range children {
		part, err := child.Get(t.Context())
		if err != nil {
			return 0, err
		}
		sum += part
	}
	return sum, nil
}

func forkMatmul(rt *sched.Runtime) work.Run {
	return work.Multiplying(func(p work.Product) error { return runRoot(rt, func(t *sched.Task) { matmul(t, p) }) })
}

func matmul(t *sched.Task, p work.Product) (nothing struct{}) {
	switch first, second, order := p.Step(); order {
	case work.Together:
		sched.Fork(t, matmul, first, second)
	case work.InTurn:
		matmul(t, first)
		matmul(t, second)
	case work.Done:
	}
	return nothing
}

func withContext(run func(context.Context) work.Run) func(*sched.Runtime) work.Run {
	return func(rt *sched.Runtime) work.Run { return run(sched.WithRuntime(context.Background(), rt)) }
}

func parRange(ctx context.Context) work.Run {
	return work.Looping(func(items *work.Items) error { return par.Range(ctx, items.Len(), items.Range) })
}

func parFor(ctx context.Context) work.Run {
	return work.Looping(func(items *work.Items) error { return par.For(ctx, items.Len(), items.Item) })
}

func parSort(ctx context.Context) work.Run {
	return work.Sorting(func(numbers []int64) error { return par.Sort(ctx, numbers) })
}

type placement struct {
	board     work.Board
	solutions *atomic.Uint64
}

func queens(rt *sched.Runtime) work.Run {
	return work.Computing(func(job work.Job) (uint64, error) {
		var solutions atomic.Uint64
		err := runRoot(rt, func(t *sched.Task) { queensTask(t, placement{work.NewBoard(job.Size), &solutions}) })
		return solutions.Load(), err
	})
}

func queensTask(t *sched.Task, p placement) {
	if p.board.Full() {
		p.solutions.Add(1)
	}
	for free := p.board.Free(); free != 0; free &= free - 1 {
		sched.Apply(t, queensTask, placement{p.board.Place(free), p.solutions})
	}
}

func roundTrips(rt *sched.Runtime) work.Run {
	return work.Tripping(func(count *int64) error {
		return rt.Run(context.Background(), func(*sched.Task) error { *count++; return nil })
	})
}

func suspendOnEvent(rt *sched.Runtime) work.Run {
	return work.Suspending(func(crowd *work.Crowd) (release func() error) {
		var gate lock.Event
		wait := func(t *sched.Task) {
			crowd.Arrive()
			t.Fail(gate.Wait(t.Context()))
			crowd.Leave()
		}
		ended := make(chan error)
		go func() {
			ended <- runRoot(rt, func(t *sched.Task) {
				for range crowd.Size {
					t.Apply(wait)
				}
			})
		}()
		return func() error {
			gate.Set()
			return <-ended
		}
	})
}
