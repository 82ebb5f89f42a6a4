package cluster

import (
	"cmp"
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spindle/spindle/internal/engine"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/cluster/internal/locality"
)

// A job is one locality's part in the whole, from when it has a runtime.
type job struct {
	node        *node
	coordinator *coordinator
	// failed is told as soon as the job is known to have failed, maybe more than once.
	failed func(cause error)
}

// runJob runs root on locality 0 and serves on the others, on the context's runtime.
// It returns when all work everywhere has ended, or the job has failed.
func runJob(ctx context.Context, l *locality.Locality, root func(*sched.Task) error, failed func(error)) (err error) {
	ctx = locality.With(ctx, l)
	j := job{nodes.On(l), coordinators.On(l), failed}
	// What others ask for is cancelled by them, or by the job's end, but not by a signal:
	// its errors would fail work that can survive the loss of this locality.
	base, cancel := context.WithCancelCause(context.WithoutCancel(ctx))
	defer func() {
		if cancel(err); err != nil {
			failed(err)
		}
	}()
	if j.node.here != 0 {
		return j.follow(ctx, base)
	}
	err = j.lead(ctx, base, root)
	j.coordinator.end(err)
	return err
}

// begin waits until every locality has a runtime.
func (j job) begin(ctx, base context.Context) error {
	all, err := j.coordinator.exchange(ctx, note{Workers: []int{engine.Workers(ctx)}}, func(notes []note) func(int) note {
		workers := make([]int, len(notes))
		for rank, n := range notes {
			copy(workers[rank:rank+1], n.Workers)
		}
		return func(int) note { return note{Workers: workers} }
	})
	if err == nil {
		copy(j.node.workers, all.Workers)
		j.node.serve(base)
	}
	return err
}

func (j job) lead(signalled, base context.Context, root func(*sched.Task) error) error {
	if err := j.begin(signalled, base); err != nil {
		return err
	}
	ctx, cancel := context.WithCancelCause(signalled)
	defer cancel(nil)
	go func() {
		select {
		case <-j.node.mesh.Done():
			cancel(j.node.mesh.Err())
		case <-ctx.Done():
		}
	}()
	err := sched.Run(ctx, func(t *sched.Task) error {
		context.AfterFunc(t.Context(), func() {
			if labelOf(t).Retain() { // or else it has merely ended
				defer labelOf(t).Release()
				j.failed(context.Cause(t.Context()))
			}
		})
		return root(t)
	})
	err = cmp.Or(err, context.Cause(signalled)) // tasks may have stopped for it before Go has cancelled ctx
	if err != nil || j.node.size == 1 {         // alone, the closing of the runtime waits for the rest
		return err
	}
	return j.awaitRest(ctx)
}

// awaitRest waits for the work that root's Run does not: tasks outside it, and calls whose
// callers gave up. In each round every locality waits until it is idle, and says whether it
// has given others work since the last. Such work keeps its giver from being idle, so if
// none has, none can have been woken after its answer.
func (j job) awaitRest(ctx context.Context) error {
	for {
		j.coordinator.broadcast(note{})
		own, err := j.node.awaitIdle(ctx)
		if err != nil {
			return err
		}
		notes, err := j.coordinator.collect(ctx, own)
		if err != nil || !slices.ContainsFunc(notes, func(n note) bool { return n.Sent }) {
			return err
		}
	}
}

// awaitIdle polls, so that tasks and calls pay nothing for it.
func (n *node) awaitIdle(ctx context.Context) (note, error) {
	given := func() uint64 { return n.calls.begun() + n.branches.begun() }
	for pause := 50 * time.Microsecond; ; pause = min(2*pause, 10*time.Millisecond) {
		// In this order: only what was given before the look is known to have ended, and a task may leave a call behind.
		if before := given(); !engine.RuntimeIn(ctx).HasWork() && n.unanswered.Load() == 0 {
			return note{Sent: n.settled.Swap(before) != given()}, nil
		}
		select {
		case <-time.After(pause):
		case <-ctx.Done():
			return note{}, context.Cause(ctx)
		}
	}
}

// signalLag is how long a locality that got a signal waits to hear that locality 0
// got one too, as after Ctrl-C. Then it leaves alone, and is lost to the others.
const signalLag = 500 * time.Millisecond

func (j job) follow(signalled, base context.Context) error {
	ctx, cancel := context.WithCancelCause(base)
	defer cancel(nil)
	defer context.AfterFunc(signalled, func() {
		select {
		case <-time.After(signalLag):
			j.node.mesh.Abort(context.Cause(signalled))
			cancel(context.Cause(signalled))
		case <-ctx.Done():
		}
	})()
	err := j.begin(ctx, base)
	for err == nil {
		var n note
		if n, err = j.coordinator.await(ctx); err != nil || n.End {
			break
		}
		go func() { // a failure may end the job meanwhile
			if idle, err := j.node.awaitIdle(ctx); err == nil {
				j.coordinator.post(0, idle)
			}
		}()
	}
	if err != nil && signalled.Err() != nil {
		return context.Cause(signalled)
	}
	return err
}

// endedBy is the job's failure as the other localities return it. Locality 0 tells it in full.
func endedBy(failure error) error {
	if failure == nil {
		return nil
	}
	first, _, _ := strings.Cut(failure.Error(), "\n")
	return &locatedError{"locality 0 has ended the job: " + first, []error{failure}}
}
