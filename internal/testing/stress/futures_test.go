package stress

import (
	"context"
	"errors"
	"slices"

	"github.com/spindle/spindle/sched"
)

// futures runs each child as the body of a future.
func (e *execution) futures(n *node, r *record, at site) uint64 {
	r.tasks = len(n.children)
	futures := make([]*sched.Future[uint64], len(n.children))
	for i, child := range n.children {
		body := func(t *sched.Task) (uint64, error) { return e.call(child, at.on(t)), child.result() }
		if n.op != opThen || i == 0 {
			futures[i] = sched.Async(at.t, body)
			continue
		}
		futures[i] = sched.Then(at.t, futures[i-1], func(t *sched.Task, given uint64) (uint64, error) {
			if given != e.records[n.children[i-1].id].value {
				e.complain(child, "was given another value than the future before it has")
			}
			return body(t)
		})
	}
	var all []uint64
	var allErr error
	switch n.op {
	case opWhenAll:
		all, allErr = get(e, n, at, sched.WhenAll(futures...))
	case opWhenAny:
		if first, err := get(e, n, at, sched.WhenAny(futures...)); err != nil || !futures[first].Ready() {
			e.complain(n, "gave %d and %v", first, err)
		}
	}

	values, errs := make([]uint64, len(futures)), make([]error, len(futures))
	for i := range futures {
		if n.variant%2 == 0 {
			i = len(futures) - 1 - i
		}
		values[i], errs[i] = get(e, n, at, futures[i])
	}
	value := n.ownValue()
	for i, child := range n.children {
		passedOn := n.op == opThen && i > 0 && errs[i-1] != nil && errors.Is(errs[i], errs[i-1])
		if !passedOn && e.checkFuture(child, at, values[i], errs[i]) {
			r.dropped++
		}
		if value = combine(value, values[i]); errs[i] != nil {
			value = spoiled
		}
	}
	if n.op == opWhenAll && (!slices.Contains(errs, allErr) || allErr == nil && (errors.Join(errs...) != nil || !slices.Equal(all, values))) {
		e.complain(n, "gave %v and %v for %v and %v", all, allErr, values, errs)
	}
	return value
}

// get returns a future's own result, and never that of a wait that gave up.
func get[R any](e *execution, n *node, at site, f *sched.Future[R]) (R, error) {
	e.persist(n, at, func(ctx context.Context) error {
		if _, err := f.Get(ctx); !f.Ready() {
			return err
		}
		return nil
	})
	return f.Get(at.ctx)
}

// checkFuture checks that a future has the result of its body, or else that the body
// has not run and the future has the cause.
func (e *execution) checkFuture(body *node, at site, value uint64, err error) (dropped bool) {
	r := &e.records[body.id]
	_, panicked := errors.AsType[*sched.PanicError](err)
	switch {
	case r.starts.Load() == 0 && err != nil:
		e.checkCause(at.ctx, body, err)
		r.forbidden = true
		return true
	case r.returned && value == r.value && errors.Is(err, body.result()):
	case !r.returned && panicked:
	default:
		e.complain(body, "its future has %d and %v", value, err)
	}
	return false
}
