// Package handoff lets a monitor take a worker away from a goroutine that is blocked in the
// program's code, as Go takes a P from a thread that is blocked in a system call.
//
// The holder uses the worker only between Enter and Leave, and pays no barrier for either:
//
//	holder   set inside       then read the state; if it is contested, win it back by CAS
//	monitor  store contested  then see the holder stopped, then see inside clear, then take it by CAS
//
// A goroutine that has stopped has published all that it wrote. So if the holder read the state
// before it was contested, and has not left, the monitor sees inside set. If it read it later,
// the two CAS decide. Take the monitor's steps in any other order and both may use the worker
// (TestOnlyOneUsesTheWorker).
package handoff

import (
	"sync/atomic"

	"github.com/spindle/spindle/internal/goruntime/relaxed"
)

const (
	held = iota
	contested
	taken // for good: the next holder gets a new Guard
)

// A Guard decides who may use a worker. The zero value is held, by somebody who is outside.
type Guard struct {
	inside relaxed.Int64 // the holder writes it
	state  atomic.Uint32
}

// TryEnter is Enter that may fail without reason, and that Go can inline. Enter must follow a failure.
func (g *Guard) TryEnter() bool {
	g.inside.Store(1)
	return g.state.Load() == held
}

// Enter reports whether the holder may use the worker, until Leave. Otherwise it has lost it.
func (g *Guard) Enter() bool {
	// The CAS also fails if the monitor has given up, and may since have come back.
	for !g.TryEnter() {
		if g.state.Load() == taken {
			return false
		}
		g.state.CompareAndSwap(contested, held)
	}
	return true
}

// Leave undoes Enter.
func (g *Guard) Leave() { g.inside.Store(0) }

// Held is a hint of whether the holder still has the worker.
func (g *Guard) Held() bool { return g.state.Load() == held }

// Inside is a hint of whether the holder is using the worker.
func (g *Guard) Inside() bool { return g.inside.Load() != 0 }

// Take reports whether the monitor has got the worker. stopped must report whether the holder
// has been off its CPU at some time during that call. Calls must take turns.
func (g *Guard) Take(stopped func() bool) bool {
	if !g.state.CompareAndSwap(held, contested) {
		return false
	}
	if stopped() && !g.Inside() && g.state.CompareAndSwap(contested, taken) {
		return true
	}
	g.state.CompareAndSwap(contested, held)
	return false
}
