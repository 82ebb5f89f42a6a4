//go:build !linux

package placement

import "github.com/spindle/spindle/internal/topology"

const boardFile = ""

// A board has nothing to tell where no worker can be pinned.
type board struct{}

func openBoard(string) board       { return board{} }
func (board) workers() map[int]int { return nil }
func (board) post([]topology.CPU)  {}
func (board) close()               {}
