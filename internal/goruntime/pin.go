//go:build !purego

package goruntime

import (
	_ "unsafe" // for go:linkname

	"github.com/spindle/spindle/internal/goruntime/relaxed"
)

// A pinned goroutine is the only one on its processor, so a word has one writer.
type word = relaxed.Int64

// The runtime's source promises to keep these two names and signatures. Nothing
// between the two calls may block or panic.

//go:linkname pin runtime.procPin
func pin() int

//go:linkname unpin runtime.procUnpin
func unpin()
