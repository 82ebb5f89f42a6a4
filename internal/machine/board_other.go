//go:build !linux

package machine

const boardFile = ""

// A board has nothing to tell where no worker can be pinned.
type board struct{}

func openBoard(string) board       { return board{} }
func (board) workers() map[int]int { return nil }
func (board) post([]CPU)           {}
func (board) close()               {}
