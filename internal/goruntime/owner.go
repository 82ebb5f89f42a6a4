//go:build (amd64 || arm64 || 386) && !purego

package goruntime

import (
	"unsafe"

	"github.com/spindle/spindle/internal/goruntime/relaxed"
)

// smallestStack is the least that Go gives a goroutine, in bytes.
const smallestStack = 2048

// stackEnd is the word of g that holds the end of the stack. Go cannot move it
// without changing cgo and the linker, and TestStackBounds watches it.
const stackEnd = 1

// An Owner names one goroutine, or at its zero value none. Only a goroutine
// itself puts its name there or takes it away, and it does the latter before it
// ends. Any goroutine may ask whether it is the one.
type Owner struct {
	g relaxed.Pointer[[gWords]uintptr]
}

// Claim makes the caller the owner.
func (o *Owner) Claim() { o.g.Store(getg()) }

// Release leaves no owner. The owner calls it.
func (o *Owner) Release() { o.g.Store(nil) }

// IsCaller reports whether the caller is the owner.
func (o *Owner) IsCaller() bool { return o.g.Load() == getg() }

// SurelyCaller is IsCaller without a function call, which is a tenth of an empty
// task. It may say no to an owner whose stack is deep.
//
// It asks whether a local variable lies just below the end of the owner's stack.
// Go changes that one word before it frees a stack, and cannot move the caller's
// stack in code that makes no call, so no other goroutine can be there.
func (o *Owner) SurelyCaller() bool {
	var here byte
	g := o.g.Load()
	return g != nil && g[stackEnd]-uintptr(unsafe.Pointer(&here))-1 < smallestStack
}

// LikelyCaller is IsCaller without a function call, at any depth. It may say yes to another
// goroutine in the instant when Go moves the owner's stack, so it must guard nothing but a count.
func (o *Owner) LikelyCaller() bool {
	var here byte
	g := o.g.Load()
	return g != nil && uintptr(unsafe.Pointer(&here))-g[stackEnd-1] < g[stackEnd]-g[stackEnd-1]
}
