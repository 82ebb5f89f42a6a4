// Package gopeers runs the workloads in serial Go and on the Go libraries that
// Spindle is compared with.
//
// Where no task waits for another, group.go holds all that differs between the
// libraries, and workloads.go is written once for them all. The other workloads
// are in joining.go.
package gopeers

import (
	"fmt"
	"sync"

	"github.com/alitto/pond/v2"
	"github.com/panjf2000/ants/v2"
	"github.com/sourcegraph/conc"
	"golang.org/x/sync/errgroup"
)

// A Library is a way to run tasks in Go.
type Library int

// The libraries.
const (
	Goroutines Library = iota
	Errgroup
	Conc
	Ants
	Pond
)

// A group runs one function on many arguments. Taking the argument by value
// lets each library build the one closure that it needs, or none.
type group[A any] struct {
	spawn func(A)      // may be called from a task
	wait  func() error // for every task spawned so far, and theirs
	close func() error // may be nil
}

func newGroup[A any](library Library, workers int, task func(A)) (group[A], error) {
	var open sync.WaitGroup
	wait := func() error { open.Wait(); return nil }
	switch library {
	case Goroutines:
		return group[A]{wait: wait, spawn: func(a A) {
			open.Add(1)
			go func() { task(a); open.Done() }()
		}}, nil
	case Errgroup:
		var g errgroup.Group
		return group[A]{wait: g.Wait, spawn: func(a A) {
			g.Go(func() error { task(a); return nil })
		}}, nil
	case Conc:
		var g conc.WaitGroup
		return group[A]{
			spawn: func(a A) { g.Go(func() { task(a) }) },
			wait:  func() error { g.Wait(); return nil },
		}, nil
	case Ants:
		// A bounded pool deadlocks once all its workers are submitting.
		pool, err := ants.NewPoolWithFuncGeneric(ants.DefaultAntsPoolSize, func(a A) { task(a); open.Done() })
		return group[A]{
			spawn: func(a A) { open.Add(1); mustAccept(pool.Invoke(a)) },
			wait:  wait,
			close: func() error { pool.Release(); return nil },
		}, err
	case Pond:
		pool := pond.NewPool(workers)
		return group[A]{
			spawn: func(a A) { open.Add(1); mustAccept(pool.Go(func() { task(a); open.Done() })) },
			wait:  wait,
			close: func() error { return pool.Stop().Wait() },
		}, nil
	default:
		return group[A]{}, fmt.Errorf("unknown library %d", library)
	}
}

// mustAccept ends the measurement if a pool that is open and has no limit on
// its queue turns a task away.
func mustAccept(err error) {
	if err != nil {
		panic(err)
	}
}
