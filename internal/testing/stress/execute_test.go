package stress

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

// An executor holds the calls that a test of the check itself replaces with broken ones.
type executor struct {
	apply    func(*sched.Task, func(*sched.Task))
	join     func(t *sched.Task, a, b func(*sched.Task))
	fail     func(*sched.Task, error)
	loop     func(ctx context.Context, n int, body func(lo, hi int), opts ...par.Option) error
	snapshot func(*sched.Runtime) *counters.Snapshot
}

var spindle = executor{(*sched.Task).Apply, sched.Join, (*sched.Task).Fail, par.Range, (*sched.Runtime).Snapshot}

// A record is what happened to one node. Only starts is atomic, and no two nodes share
// it: whatever else orders these fields is the runtime's doing, for -race to judge.
type record struct {
	starts atomic.Int32

	// Written by the parent: given what it saw, the node must run, or must not.
	owed, forbidden bool

	returned bool
	value    uint64
	err      error // of a Run
	refused  bool  // by a closing runtime
	partial  bool  // some of its items were dropped

	// What it adds to finished + cancelled + inlined is from tasks to tasks + slack.
	tasks, slack int
	dropped      int // futures
}

// An execution is one run of a program on a runtime.
type execution struct {
	executor
	program *program
	rt      *sched.Runtime
	reader  *reader
	classes []sched.Class // those that the program may use

	records []record
	items   []atomic.Int32 // how often each has run
	locks   locks
	closing atomic.Bool

	mu         sync.Mutex
	complaints []error
}

// A scope is a Run, or a task outside any with all that it spawns.
type scope struct {
	outer  *scope
	root   *sched.Task
	ctx    context.Context
	cancel context.CancelCauseFunc // or nil
	over   bool                    // Run has returned
}

// A site is where a node runs.
type site struct {
	*scope
	t        *sched.Task
	borrowed bool // the caller is no task of the scope
}

func (at site) on(t *sched.Task) site { return site{scope: at.scope, t: t} }

func (at site) elsewhere() site { return site{at.scope, at.t, true} }

func (e *execution) complain(n *node, format string, args ...any) {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.complaints = append(e.complaints, fmt.Errorf("%v: %s", n, fmt.Sprintf(format, args...)))
}

// run returns when the program has ended.
func (e *execution) run() error {
	p := e.program
	e.records, e.items = make([]record, len(p.nodes)), make([]atomic.Int32, p.items)
	e.locks.init()
	outside := site{scope: &scope{ctx: sched.WithRuntime(context.Background(), e.rt)}, borrowed: true}
	var callers sync.WaitGroup
	var calls atomic.Int64
	due := make(chan struct{})
	for _, row := range p.callers {
		callers.Go(func() {
			for i, n := range row {
				if calls.Add(1) == int64(p.closeAfter)+1 {
					close(due)
				}
				if e.call(n, outside); i > 0 && e.records[row[i-1].id].refused && !e.records[n.id].refused {
					e.complain(n, "was accepted after a refusal")
				}
			}
		})
	}
	defer callers.Wait()
	if !p.closes {
		return nil
	}
	<-due
	e.closing.Store(true)
	if p.hurried {
		ctx, cancel := context.WithCancelCause(context.Background())
		cancel(hurry)
		if err := e.rt.CloseContext(ctx); err != nil && !errors.Is(err, hurry) {
			return fmt.Errorf("CloseContext: %w", err)
		}
	}
	return e.rt.Close()
}

func (e *execution) call(n *node, at site) uint64 {
	r := &e.records[n.id]
	if r.starts.Add(1) > 1 {
		return spoiled
	}
	defer e.checkOpen(n, at.scope)
	r.value = e.perform(n, r, at)
	r.returned = true
	return r.value
}

func (e *execution) checkOpen(n *node, s *scope) {
	if s.over {
		e.complain(n, "ran after its Run had returned")
	}
}

// owe notes that the nodes must run.
func (e *execution) owe(nodes ...*node) {
	for _, n := range nodes {
		e.records[n.id].owed = true
	}
}

// gather returns the value of a node whose children have ended.
func (e *execution) gather(n *node) uint64 {
	value := n.ownValue()
	for _, child := range n.children {
		value = combine(value, e.records[child.id].value)
	}
	return value
}

func (e *execution) inTurn(n *node, at site) uint64 {
	for _, child := range n.children {
		e.call(child, at)
	}
	return e.gather(n)
}

// checkCause checks the error of a call that may give up when ctx is done.
func (e *execution) checkCause(ctx context.Context, n *node, err error) {
	if err != nil && (ctx.Err() == nil || !errors.Is(err, context.Cause(ctx))) {
		e.complain(n, "gave up with %q, but the context's cause is %v", err, context.Cause(ctx))
	}
}

// wasRefused reports whether err is a refusal, which only those may get who come
// from outside, or have lost their claim to be a task's helper.
func (e *execution) wasRefused(n *node, at site, err error) bool {
	refused := errors.Is(err, sched.ErrClosed)
	if refused && (!e.closing.Load() || !at.borrowed || at.t != nil && at.ctx.Err() == nil) {
		e.complain(n, "was refused without reason")
	}
	e.records[n.id].refused = refused
	return refused
}

// persist waits until wait succeeds. The first try may be one that gives up.
func (e *execution) persist(n *node, at site, wait func(context.Context) error) {
	ctx := at.ctx
	if n.variant%3 == 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, time.Duration(n.variant)*time.Microsecond)
		defer cancel()
	}
	if err := wait(ctx); err != nil {
		e.checkCause(ctx, n, err)
		e.checkCause(context.Background(), n, wait(context.Background()))
	}
}

func (e *execution) perform(n *node, r *record, at site) uint64 {
	switch n.op {
	case opLeaf:
	case opYield:
		sched.Yield()
	case opSleep:
		e.checkCause(at.ctx, n, sched.Sleep(at.ctx, time.Duration(n.variant)*time.Microsecond/4))
	case opRawSleep:
		time.Sleep(time.Duration(n.variant) * 20 * time.Microsecond)
	case opRead:
		if _, err := e.reader.read(); err != nil {
			e.complain(n, "%v", err)
		}
	case opCancel, opFail:
		if n.op == opCancel && at.cancel != nil {
			at.cancel(fault(n.id))
		} else {
			e.fail(at.t, fault(n.id))
		}
	case opPanic:
		panic(fault(n.id))
	case opGoexit:
		runtime.Goexit()
	case opSequence:
		return e.inTurn(n, at)
	case opRecover:
		return e.recovering(n, at)
	case opGoroutine:
		var done lock.WaitGroup
		done.Go(func() { e.inTurn(n, at.elsewhere()) })
		done.Wait()
		return e.gather(n)
	case opBlocking:
		err := sched.Blocking(at.ctx, func() error { e.inTurn(n, at.elsewhere()); return nil })
		return e.gatherUnless(err, n, at)
	case opLockThread:
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		return e.inTurn(n, at)
	case opSemaphore, opReadLock, opWriteLock, opMutex, opRawMutex:
		defer e.acquire(n, at)()
		return e.inTurn(n, at)
	case opApply, opApplyTyped, opApplyNamed, opApplyCaptured, opApplyOuter:
		e.owe(n.children...)
		r.tasks = len(n.children)
		for _, child := range n.children {
			e.spawn(n.op, child, at)
		}
	case opSubmit:
		e.submit(n, r, at)
	case opEvent, opLatch, opWaitGroup, opCond, opChan, opBarrier, opPromise, opRawChannel:
		return e.meet(n, r, at)
	case opOnce:
		return e.once(n, r, at)
	case opFork, opJoin, opTryJoin:
		return e.fork(n, r, at)
	case opAsync, opWhenAll, opWhenAny, opThen:
		return e.futures(n, r, at)
	case opFor:
		r.slack = loopSlack(len(n.children))
		return e.gatherUnless(par.For(at.ctx, len(n.children), func(i int) { e.call(n.children[i], at.elsewhere()) }), n, at)
	case opGroup:
		return e.group(n, r, at)
	case opRun:
		return e.nest(n, r, at)
	default:
		return e.bulk(n, r, at)
	}
	return n.ownValue()
}

// loopSlack is the most that a loop adds to the counts. It may have a piece for each
// index, and a piece that stops half way is both finished and cancelled.
func loopSlack(indices int) int { return 2 * indices }

// gatherUnless is gather for a call that runs every child or gives an error.
func (e *execution) gatherUnless(err error, n *node, at site) uint64 {
	if err == nil {
		e.owe(n.children...)
		return e.gather(n)
	}
	if !e.wasRefused(n, at, err) {
		e.checkCause(at.ctx, n, err)
	}
	return spoiled
}

func (e *execution) recovering(n *node, at site) uint64 {
	defer func() {
		if value := recover(); value != nil {
			err, _ := value.(error)
			if cause, ok := errors.AsType[fault](err); !ok || int(cause) < n.id || e.program.nodes[cause].op != opPanic {
				e.complain(n, "recovered %v", value)
			}
		}
	}()
	return e.inTurn(n, at)
}

type typedCall struct {
	e  *execution
	n  *node
	at site
}

func callTyped(t *sched.Task, c typedCall) { c.e.call(c.n, c.at.on(t)) }

func (e *execution) classOf(n *node) string { return e.classes[n.id%len(e.classes)].Name }

func (e *execution) spawn(how op, n *node, at site) {
	switch how {
	case opApplyTyped:
		sched.Apply(at.t, callTyped, typedCall{e, n, at})
		return
	case opApplyNamed:
		at.t = at.t.Named(fmt.Sprint("name-", n.variant%3))
		if e.classes != nil {
			at.t = at.t.In(e.classOf(n))
		}
	case opApplyCaptured:
		at.t = at.root
	case opApplyOuter:
		at.scope, at.t = at.outer, at.outer.root
	}
	e.apply(at.t, func(t *sched.Task) { e.call(n, at.on(t)) })
}

func (e *execution) submit(n *node, r *record, at site) {
	task := func(t *sched.Task) { e.call(n.children[0], site{scope: &scope{root: t, ctx: t.Context()}, t: t}) }
	err := sched.ErrFull
	if n.variant%2 == 0 {
		err = e.rt.Apply(task)
	}
	if errors.Is(err, sched.ErrFull) {
		err = e.rt.Submit(at.ctx, task)
	}
	if !e.wasRefused(n, at, err) {
		e.checkCause(at.ctx, n, err)
		r.tasks = 1
	}
}

func (e *execution) fork(n *node, r *record, at site) uint64 {
	a, b := n.children[0], n.children[1]
	half := func(t *sched.Task, child *node) uint64 { return e.call(child, at.on(t)) }
	r.slack = 1 // a panic in the first half may withdraw the second
	if at.borrowed {
		r.slack++ // the fork may need a task to run in
	}
	e.owe(a)
	switch n.op {
	case opFork:
		if first, second := sched.Fork(at.t, half, a, b); first != e.records[a.id].value || second != e.records[b.id].value {
			e.complain(n, "returned other values than its halves")
		}
	case opJoin:
		e.join(at.t, func(t *sched.Task) { half(t, a) }, func(t *sched.Task) { half(t, b) })
	default:
		try := func(child *node) func(*sched.Task) error {
			return func(t *sched.Task) error { half(t, child); return child.result() }
		}
		if err := sched.TryJoin(at.t, try(a), try(b)); (err != nil) != (a.errs || b.errs) {
			e.complain(n, "returned %v", err)
		}
	}
	e.owe(b)
	r.tasks, r.slack = 1, r.slack-1
	return e.gather(n)
}

// result is the error that the node's function returns.
func (n *node) result() error {
	if n.errs {
		return fault(n.id)
	}
	return nil
}

func (e *execution) group(n *node, r *record, at site) uint64 {
	g, _ := par.WithContext(at.ctx)
	g.SetLimit(1 + n.variant%4)
	r.slack = len(n.children)
	for _, child := range n.children {
		g.Go(func() error { e.call(child, at.elsewhere()); return nil })
	}
	err := g.Wait()
	if err == nil {
		r.tasks, r.slack = r.slack, 0
	}
	return e.gatherUnless(err, n, at)
}

func (e *execution) nest(n *node, r *record, at site) uint64 {
	inner, ctx := &scope{outer: at.scope}, at.ctx
	if n.variant%4 > 0 {
		ctx, inner.cancel = context.WithCancelCause(ctx)
		defer inner.cancel(nil)
	}
	if e.classes != nil {
		ctx = sched.WithClass(ctx, e.classOf(n))
	}
	r.err = sched.Run(ctx, func(t *sched.Task) error {
		inner.root, inner.ctx = t, t.Context()
		e.call(n.children[0], site{scope: inner, t: t})
		return nil
	})
	inner.over = true
	if !e.wasRefused(n, at, r.err) {
		e.owe(n.children...)
		r.tasks = 1
	}
	if r.err != nil {
		return spoiled
	}
	return e.gather(n)
}
