//go:build !(amd64 || arm64 || 386) || purego

package goruntime

import (
	"context"
	"runtime/pprof"
	"sync/atomic"
)

// Current returns the ID of the calling goroutine.
func Current() ID { return ID(numberIn(traceHeader())) }

// Prepare has nothing to find out in this build.
func Prepare() {}

// LockedToThread reports whether the caller is inside runtime.LockOSThread or
// a callback from C.
func LockedToThread() bool { return lockedByTrace() }

// ReadsLabels says whether CurrentLabels works.
const ReadsLabels = false

// Labels stand for a goroutine's profiler labels, which this build cannot read.
type Labels struct{}

// CurrentLabels returns the caller's labels.
func CurrentLabels() Labels { return Labels{} }

// Set gives the caller the labels of ctx.
func (Labels) Set(ctx context.Context) { pprof.SetGoroutineLabels(ctx) }

// A Snapshot would tell whether a goroutine's labels and thread lock are as they were.
type Snapshot struct{}

// TakeSnapshot returns one of the caller.
func TakeSnapshot() Snapshot { return Snapshot{} }

// Moved does nothing.
func (*Snapshot) Moved() {}

// SameLabels takes the labels to be as they were, since nothing could be done about it.
func (*Snapshot) SameLabels() bool { return true }

// Same cannot tell, and so says no.
func (*Snapshot) Same() bool { return false }

// An Owner names one goroutine, or at its zero value none. Only a goroutine
// itself puts its name there or takes it away.
type Owner struct{ id atomic.Uint64 }

// Claim makes the caller the owner.
func (o *Owner) Claim() { o.id.Store(uint64(Current())) }

// Release leaves no owner. The owner calls it.
func (o *Owner) Release() { o.id.Store(0) }

// IsCaller reports whether the caller is the owner.
func (o *Owner) IsCaller() bool { return o.id.Load() == uint64(Current()) }

// SurelyCaller is a quicker IsCaller that may say no to the owner. This build has
// nothing quicker, so it always does.
func (*Owner) SurelyCaller() bool { return false }

// LikelyCaller is IsCaller in this build.
func (o *Owner) LikelyCaller() bool { return o.IsCaller() }

// Self returns a handle on the calling goroutine.
func Self() Goroutine { return Goroutine{number: numberIn(traceHeader())} }

// No goroutine is visible in this build, so these are never called.

func stateOf(uintptr) State  { return Running }
func reasonOf(uintptr) uint8 { return 0 }
func threadOf(uintptr) int   { return 0 }
func forgetReason(uintptr)   {}
func ownG() uintptr          { return 0 }

// Collecting reports whether the garbage collector may be why a goroutine seems
// blocked. A stack trace tells the two apart by itself.
func Collecting() bool { return false }
