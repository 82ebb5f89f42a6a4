//go:build purego || go1.28

package goruntime

// BlockProfiled says whether this build can add to Go's block profile.
const BlockProfiled = false

// A Block is a wait that Go does not see as one.
type Block struct{}

// BeginBlock begins one.
func BeginBlock() Block { return Block{} }

// End does nothing in this build.
func (Block) End() {}
