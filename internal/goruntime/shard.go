package goruntime

// This file gives each of Go's processors (the Ps of GOMAXPROCS) a cell of
// its own, so that goroutines which update one figure share no cache line.

import (
	"sync"
	"sync/atomic"
)

// cacheLine covers the 128-byte lines of Apple's CPUs, and the pairs of 64-byte
// lines that Intel's fetch together.
const cacheLine = 128

// Cells holds a T for each processor that has asked for one. The zero value is
// empty. It follows GOMAXPROCS upwards, and a cell never moves.
type Cells[T any] struct {
	growing sync.Mutex
	table   atomic.Pointer[[]*padded[T]] // by processor; replaced under growing, never changed
}

type padded[T any] struct {
	value T
	_     [cacheLine]byte
}

func (c *Cells[T]) load() []*padded[T] {
	if table := c.table.Load(); table != nil {
		return *table
	}
	return nil
}

// Local returns the cell of the caller's processor. The caller may move to
// another at any time, so T needs synchronization of its own.
func (c *Cells[T]) Local() *T {
	table := c.load()
	id := pin()
	unpin()
	if id < len(table) && table[id] != nil {
		return &table[id].value
	}
	return c.create(id)
}

func (c *Cells[T]) create(id int) *T {
	c.growing.Lock()
	defer c.growing.Unlock()
	old := c.load()
	if id < len(old) && old[id] != nil {
		return &old[id].value
	}
	// A whole line or more, so that the table lies beside nothing that is written.
	table := make([]*padded[T], max(len(old), id+1), max(len(old), id+1, cacheLine/8))
	copy(table, old)
	table[id] = new(padded[T])
	c.table.Store(&table)
	return &table[id].value
}

// All yields every cell.
func (c *Cells[T]) All(yield func(*T) bool) {
	for _, cell := range c.load() {
		if cell != nil && !yield(&cell.value) {
			return
		}
	}
}
