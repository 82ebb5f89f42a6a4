//go:build !(amd64 || arm64 || 386) || purego

package goruntime

import "sync/atomic"

// Current returns the ID of the calling goroutine.
func Current() ID { return ID(numberIn(traceHeader())) }

// Prepare has nothing to find out in this build.
func Prepare() {}

// LockedToThread reports whether the caller is inside runtime.LockOSThread or
// a callback from C.
func LockedToThread() bool { return lockedByTrace() }

// OwnLabels returns the calling goroutine's labels.
func OwnLabels() Labels { return Labels{&unknownLabels} }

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

// Watch returns a handle on the calling goroutine.
func Watch() Watched { return Watched{number: numberIn(traceHeader())} }

// Collecting reports whether the garbage collector may be why a goroutine seems
// blocked. A stack trace tells the two apart by itself.
func Collecting() bool { return false }
