package cluster

import (
	"context"
	"errors"
	"fmt"

	"github.com/spindle/spindle/internal/engine"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/cluster/internal/codec"
	"github.com/spindle/spindle/sched/cluster/internal/collective"
)

// Anywhere stands for whichever locality first has room, the caller's included.
const Anywhere = -1

// An Action is a function that any locality can be asked to run. Its tasks are
// counted under its name, as in /threads/time/cumulative@name.
//
// Arguments and results are always copied, even by a call to the caller's own
// locality, which skips only the network. So a program means the same alone as on
// many processes, and may change an argument as soon as the call has returned.
// Either may take up to 1 GiB when encoded.
type Action[A, R any] struct {
	one  function[A, R]
	many function[[]A, []R] // a piece of a Map
}

// An ActionOption changes how an action is run.
type ActionOption interface{ adjust(*routine) }

type repeatable struct{}

func (repeatable) adjust(r *routine) { r.repeatable = true }

// Repeatable declares that an action, with all that it starts, is safe to run more
// than once. If its locality is lost before it has ended, it is run again elsewhere.
// No other action ever runs twice.
func Repeatable() ActionOption { return repeatable{} }

// NewAction declares an action. Every locality must do that before [Main], as a
// package-level variable does. An action that names itself is assigned in an init
// function, since Go refuses such a cycle between variables.
//
// A and R may be made of numbers, strings, arrays, slices, maps, pointers, structs,
// and types that have MarshalBinary and UnmarshalBinary. NewAction panics if the name
// is taken, or if part of a value would be lost on the way, as an unexported field
// or an interface would. The tag `cbor:"-"` leaves a field out, and no other tag has any effect.
func NewAction[A, R any](name string, f func(*sched.Task, A) (R, error), opts ...ActionOption) *Action[A, R] {
	a, err := newAction(name, f, opts)
	if err != nil {
		panic(fmt.Errorf("cluster: action %q: %w", name, err))
	}
	return a
}

func newAction[A, R any](name string, f func(*sched.Task, A) (R, error), opts []ActionOption) (*Action[A, R], error) {
	if name == "" || f == nil {
		return nil, errors.New("it needs a name and a function")
	}
	one := routine{name: name, id: routineID(name)}
	for _, opt := range opts {
		opt.adjust(&one)
	}
	many := one
	many.id = ^one.id
	a := new(Action[A, R])
	if err := a.one.init(one, f); err != nil {
		return nil, err
	}
	if err := a.many.init(many, forEach(f)); err != nil {
		return nil, err
	}
	return a, declare(&a.one.routine, &a.many.routine)
}

// Apply runs the action on a locality, or [Anywhere], as a task of t's Run. That Run
// waits for it and for all that it spawns, on any locality, and its cancellation and
// deadline reach them. Their errors and panics fail the Run, and so does the loss of
// a locality that has any of them. The result is dropped.
//
// Apply suspends the caller while the chosen locality is too far behind. It panics if
// the Run has ended.
func (a *Action[A, R]) Apply(t *sched.Task, where int, arg A) {
	run := labelOf(t).RunContext()
	n := nodes.From(run)
	message, err := a.one.request(n, where, arg)
	switch {
	case err != nil:
		t.Fail(err)
	case where != n.here && (a.one.repeatable || !labelOf(t).InRun()):
		// Only a call is followed closely enough to be run again. Outside any Run, one
		// failure cancels no other task, so those cannot share a branch.
		mustRetain(t, "Apply")
		n.start(&call{ctx: run, routine: &a.one.routine, message: message, flags: noResult, done: func(_ []byte, err error) {
			defer labelOf(t).Release()
			failRun(t, err)
		}}, where)
	default:
		n.apply(run, t, where, &a.one.routine, message)
	}
}

// Async is [Action.Call] that returns at once, unless the chosen locality is too far
// behind. t's Run waits for the action, and cancels it.
//
// As with [sched.Async], an error resolves the future and nothing more, while a panic
// also fails the Run.
func (a *Action[A, R]) Async(t *sched.Task, where int, arg A) *sched.Future[R] {
	run, promise := labelOf(t).RunContext(), sched.NewPromise[R]()
	n := nodes.From(run)
	mustRetain(t, "Async")
	a.one.start(run, n, where, arg, 0, func(result R, err error) {
		defer labelOf(t).Release()
		if isPanic(err) {
			failRun(t, err)
		}
		promise.Fulfil(result, err)
	})
	return promise.Future()
}

// Call runs the action on a locality, or [Anywhere], and returns its result. There it
// is the root of a Run of its own, with the deadline and cancellation of ctx but none
// of its values: the call ends when all that the action spawned has, and returns their
// first error or [sched.PanicError]. With an error, the result is zero.
//
// If ctx is done first, Call returns the cause, and the action may still be running.
// The job waits for it.
func (a *Action[A, R]) Call(ctx context.Context, where int, arg A) (R, error) {
	n, promise := nodes.From(ctx), sched.NewPromise[R]()
	n.unanswered.Add(1)
	a.one.start(ctx, n, where, arg, 0, func(result R, err error) {
		promise.Fulfil(result, err)
		n.unanswered.Add(-1)
	})
	return promise.Future().Get(ctx)
}

// Everywhere calls the action once on every locality, all at the same time, and
// returns the results in their order. That is the place for collectives and windows:
// the collectives of one Everywhere meet only each other.
//
// The first failure cancels the other calls, and is returned once they have ended.
// A lost locality is a failure even if the action is [Repeatable].
func (a *Action[A, R]) Everywhere(ctx context.Context, arg A) ([]R, error) {
	n := nodes.From(ctx)
	results := make([]R, n.size)
	group := collective.Layer.From(ctx).NewGroup()
	defer group.End()
	err := sched.Run(collective.With(ctx, group), func(t *sched.Task) error {
		defer engine.Caller().Omit()
		for i := range n.size {
			where := (n.here + 1 + i) % n.size // this one last, so that it delays no other
			mustRetain(t, "Everywhere")
			a.one.start(t.Context(), n, where, arg, onlyThere|together, func(result R, err error) {
				defer labelOf(t).Release()
				results[where] = result
				failRun(t, err)
			})
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return results, nil
}

func mustRetain(t *sched.Task, method string) {
	if !labelOf(t).Retain() {
		panic(errEnded(method))
	}
}

func errEnded(method string) error {
	return fmt.Errorf("cluster: %s with the *Task of a Run that has ended", method)
}

// failRun is t.Fail for a caller that must not wait. It keeps the cause of a cancelled Run
// from being replaced by its echo.
func failRun(t *sched.Task, err error) {
	switch {
	case err == nil:
	case !labelOf(t).InRun(): // the program's handler may wait, even for a reply
		t.Apply(func(t *sched.Task) {
			defer engine.Caller().Omit()
			t.Fail(err)
		})
	case isPanic(err):
		labelOf(t).PanickedElsewhere(err)
	case labelOf(t).RunContext().Err() == nil:
		t.Fail(err)
	}
}

// A function is a routine with its types.
type function[A, R any] struct {
	routine
	argument *codec.Codec[A]
	result   *codec.Codec[R]
}

func (f *function[A, R]) init(r routine, body func(*sched.Task, A) (R, error)) (err error) {
	if f.argument, err = codec.For[A](); err != nil {
		return err
	}
	if f.result, err = codec.For[R](); err != nil {
		return err
	}
	f.routine = r
	f.run = func(t *sched.Task, n *node, encoded []byte, wantResult bool) (reply []byte, err error) {
		var result R
		arg, err := f.argument.Decode(n.meter, encoded)
		if err == nil {
			result, err = body(t, arg)
		}
		if err == nil && wantResult {
			reply, err = f.result.Append(n.meter, newMessage(), result)
		}
		if err == nil {
			err = checkLength(reply)
		}
		if err != nil {
			return nil, located(err, f.name, n.here)
		}
		return reply, nil
	}
	return nil
}

// request returns a message with the argument, and room for a header.
func (f *function[A, R]) request(n *node, where int, arg A) ([]byte, error) {
	if where < Anywhere || where >= n.size {
		return nil, f.failed(fmt.Errorf("there is no locality %d in a job of %d", where, n.size))
	}
	message, err := f.argument.Append(n.meter, newMessage(), arg)
	if err == nil {
		err = checkLength(message)
	}
	if err != nil {
		return nil, f.failed(err)
	}
	return message, nil
}

// start begins a call. done is called once, from anywhere, and must not wait.
func (f *function[A, R]) start(ctx context.Context, n *node, where int, arg A, flags flags, done func(R, error)) {
	var none R
	message, err := f.request(n, where, arg)
	if err != nil {
		done(none, err)
		return
	}
	if flags&together != 0 {
		message = appendGroup(ctx, message)
	}
	n.start(&call{ctx: ctx, routine: &f.routine, message: message, flags: flags, done: func(encoded []byte, err error) {
		if err != nil {
			done(none, err)
			return
		}
		done(f.result.Decode(n.meter, encoded))
	}}, where)
}
