//go:build !purego && !go1.28

package goruntime

import _ "unsafe" // for go:linkname

// BlockProfiled says whether this build can add to Go's block profile.
const BlockProfiled = true

// The runtime exports these names but does not promise to keep them, so the build
// constraint leaves out the releases that are still to come.

//go:linkname blockevent runtime.blockevent
func blockevent(cycles int64, skip int)

//go:linkname cputicks runtime.cputicks
func cputicks() int64

// A Block is a wait that Go does not see as one. It holds when that began.
type Block int64

// BeginBlock begins one.
func BeginBlock() Block { return Block(cputicks()) }

// End charges the wait to the caller's stack in Go's block profile, which samples it as any other.
func (b Block) End() { blockevent(cputicks()-int64(b), 2) }
