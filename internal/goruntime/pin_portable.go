//go:build purego

package goruntime

import (
	"runtime"
	"sync"
	"sync/atomic"
)

// Two goroutines may get the same number, so a word has many writers.
type word = atomic.Int64

var (
	issued atomic.Uint32

	// A sync.Pool keeps an item for each processor, so each mostly gets its own number back.
	numbers = sync.Pool{New: func() any { return new(int(issued.Add(1) % uint32(2*runtime.NumCPU()))) }}
)

func pin() int {
	number := numbers.Get().(*int)
	defer numbers.Put(number)
	return *number
}

func unpin() {}
