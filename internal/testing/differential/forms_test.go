package differential

import (
	"context"
	"iter"
	"slices"
	"sync"
	"time"

	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

// A scope is where a step runs. Its context is never cancelled. On goroutines, task and rt are nil.
// On Spindle, task is the nearest enclosing one, and so often a captured handle.
type scope struct {
	ctx  context.Context
	task *sched.Task
	rt   *sched.Runtime
}

// A part is one of several functions that run side by side.
type part func(s scope, i int)

func (s scope) onSpindle() bool { return s.rt != nil }

func (s scope) in(t *sched.Task) scope { return scope{s.ctx, t, s.rt} }

func (s scope) with(ctx context.Context) scope { return scope{ctx, s.task, s.rt} }

func must(err error) {
	if err != nil {
		panic(err)
	}
}

// A form is a way to run n parts on Spindle and to wait for them.
type form struct {
	name    string
	spindle func(s scope, n int, f part)
}

func (f form) run(s scope, n int, body part) {
	if s.onSpindle() {
		f.spindle(s, n, body)
	} else {
		onGoroutines(s, n, body)
	}
}

func onGoroutines(s scope, n int, f part) {
	var wg sync.WaitGroup
	for i := range n {
		wg.Go(func() { f(s, i) })
	}
	wg.Wait()
}

// spawns are the forms whose parts all start in the end, and so may wait for each other.
var spawns = []form{
	{"go", onGoroutines},
	{"Apply", func(s scope, n int, f part) {
		var wg sync.WaitGroup
		wg.Add(n)
		for i := range n {
			s.task.Apply(func(t *sched.Task) {
				defer wg.Done()
				f(s.in(t), i)
			})
		}
		wg.Wait()
	}},
	{"Run", func(s scope, n int, f part) {
		must(sched.Run(s.ctx, func(t *sched.Task) error {
			for i := range n {
				sched.Apply(t, func(t *sched.Task, i int) { f(s.in(t).with(t.Context()), i) }, i)
			}
			return nil
		}))
	}},
	{"Async", func(s scope, n int, f part) {
		futures := make([]*sched.Future[int], n)
		for i := range n {
			futures[i] = sched.Async(s.task, func(t *sched.Task) (int, error) {
				f(s.in(t), i)
				return i, nil
			})
		}
		for _, future := range futures {
			_, err := future.Get(s.task.Context())
			must(err)
		}
	}},
	{"Submit", func(s scope, n int, f part) {
		done := make(chan struct{}, n)
		for i := range n {
			must(s.rt.Submit(s.ctx, func(t *sched.Task) {
				f(s.in(t).with(t.Context()), i)
				done <- struct{}{}
			}))
		}
		for range n {
			<-done
		}
	}},
	{"Group", func(s scope, n int, f part) {
		g, _ := par.WithContext(s.ctx)
		for i := range n {
			g.Go(func() error {
				f(s, i)
				return nil
			})
		}
		must(g.Wait())
	}},
}

// loops are the forms that may run their parts one after another.
var loops = []form{
	{"For", func(s scope, n int, f part) { must(par.For(s.ctx, n, func(i int) { f(s, i) })) }},
	{"TryFor", func(s scope, n int, f part) {
		must(par.TryFor(s.ctx, n, func(ctx context.Context, i int) error {
			f(s.with(ctx), i)
			return nil
		}))
	}},
	{"Range", func(s scope, n int, f part) {
		must(par.Range(s.ctx, n, func(lo, hi int) {
			for i := lo; i < hi; i++ {
				f(s, i)
			}
		}))
	}},
	{"ForEachSeq", func(s scope, n int, f part) { must(par.ForEachSeq(s.ctx, upTo(n), func(i int) { f(s, i) })) }},
	{"Fork", func(s scope, n int, f part) {
		var halve func(*sched.Task, []int) int
		halve = func(t *sched.Task, indices []int) int {
			if len(indices) == 1 {
				f(s.in(t), indices[0])
			} else {
				sched.Fork(t, halve, indices[:len(indices)/2], indices[len(indices)/2:])
			}
			return 0
		}
		halve(s.task, slices.Collect(upTo(n)))
	}},
	{"Join", joinFromLast},
}

func joinFromLast(s scope, n int, f part) {
	if n > 0 {
		sched.Join(s.task, func(t *sched.Task) { f(s.in(t), n-1) }, func(t *sched.Task) { joinFromLast(s.in(t), n-1, f) })
	}
}

func upTo(n int) iter.Seq[int] {
	return func(yield func(int) bool) {
		for i := 0; i < n && yield(i); i++ {
			continue
		}
	}
}

// group runs functions as errgroup does, at most limit at once.
func (s scope) group(n, limit int, f func(ctx context.Context, i int) error) error {
	if s.onSpindle() {
		g, ctx := par.WithContext(s.ctx)
		g.SetLimit(limit)
		for i := range n {
			g.Go(func() error { return f(ctx, i) })
		}
		return g.Wait()
	}
	ctx, cancel := context.WithCancelCause(s.ctx)
	defer cancel(nil)
	places := make(chan struct{}, limit)
	onGoroutines(s, n, func(_ scope, i int) {
		places <- struct{}{}
		if err := f(ctx, i); err != nil {
			cancel(err)
		}
		<-places
	})
	return context.Cause(ctx)
}

func (s scope) tryFor(n int, f func(ctx context.Context, i int) error) error {
	if s.onSpindle() {
		return par.TryFor(s.ctx, n, f)
	}
	return s.group(n, n, f)
}

func (s scope) mapSeq(items iter.Seq[int], f func(int) uint64) iter.Seq2[uint64, error] {
	if s.onSpindle() {
		return par.MapSeq(s.ctx, items, f)
	}
	return func(yield func(uint64, error) bool) {
		for item := range items {
			if !yield(f(item), nil) {
				return
			}
		}
	}
}

func (s scope) blocking(f func()) {
	if !s.onSpindle() {
		f()
		return
	}
	must(sched.Blocking(s.ctx, func() error {
		f()
		return nil
	}))
}

func (s scope) sleep(d time.Duration) {
	if s.onSpindle() {
		must(sched.Sleep(s.ctx, d))
	} else {
		time.Sleep(d)
	}
}

// newMutex returns Spindle's mutex on Spindle, if own is set.
func (s scope) newMutex(own bool) sync.Locker {
	if own && s.onSpindle() {
		return new(lock.Mutex)
	}
	return new(sync.Mutex)
}
