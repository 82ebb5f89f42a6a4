package cluster

import (
	"context"
	"errors"
	"fmt"
	"hash/fnv"
	"slices"
	"sync"

	"github.com/spindle/spindle/internal/engine"
	"github.com/spindle/spindle/sched"
)

// A routine is an action as messages know it: bytes in, and bytes out.
type routine struct {
	name       string
	id         uint64
	repeatable bool

	// run returns the result as a message, with room for a header.
	run func(t *sched.Task, n *node, arg []byte, wantResult bool) (reply []byte, err error)
}

var routines sync.Map // id → *routine

// routineID depends on the name alone, and not on the order of declaration.
func routineID(name string) uint64 {
	h := fnv.New64a()
	_, _ = h.Write([]byte(name)) // a hash never fails
	return h.Sum64()
}

func declare(all ...*routine) error {
	for _, r := range all {
		if _, taken := routines.LoadOrStore(r.id, r); taken {
			return errors.New("the name is taken")
		}
	}
	return nil
}

// routineOf returns a routine that fails, if this locality has not declared the one asked for.
func routineOf(id uint64) *routine {
	known, _ := routines.Load(id)
	if r, ok := known.(*routine); ok {
		return r
	}
	return &routine{run: func(_ *sched.Task, n *node, _ []byte, _ bool) ([]byte, error) {
		return nil, located(errors.New("no such action; every locality must declare it before cluster.Main"), "", n.here)
	}}
}

func routineIDs() (ids []uint64) {
	for key := range routines.Range {
		if id, ok := key.(uint64); ok {
			ids = append(ids, id)
		}
	}
	slices.Sort(ids)
	return ids
}

// failed is for an error that is not the action's own.
func (r *routine) failed(err error) error { return fmt.Errorf("action %q: %w", r.name, err) }

// queue makes f a task with the routine's name, outside any Run.
func (r *routine) queue(ctx context.Context, f func()) error {
	return engine.Go(sched.WithName(ctx, r.name), f)
}

// runInPlace runs the routine as the calling task, and fails that task's Run with its error.
func (r *routine) runInPlace(t *sched.Task, n *node, arg []byte) {
	_, err := r.run(t, n, arg, false)
	t.Fail(err)
}
