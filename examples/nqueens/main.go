// Nqueens counts the ways to place n queens on an n×n board so that none
// attacks another.
//
// It forks at every choice, with no cut-off to tune: a fork that no idle worker
// needs is a plain call. The counters show how few became tasks:
//
//	go run ./examples/nqueens --n=13 --print-counters --print-counter=/threads/count/inlined
package main

import (
	"context"
	"flag"
	"fmt"
	"time"

	"github.com/spindle/spindle/sched"
)

// maxQueens is the largest board whose count is known, and so known to fit in an int64.
const maxQueens = 27

func main() {
	n := flag.Int("n", 13, "number of queens")
	sched.Main(func(t *sched.Task) error {
		if flag.NArg() > 0 {
			return fmt.Errorf("unexpected argument %q: give the number of queens as --n=8", flag.Arg(0))
		}
		if *n < 1 || *n > maxQueens {
			return fmt.Errorf("--n=%d: give a number from 1 to %d", *n, maxQueens)
		}
		start := time.Now()
		solutions := count(t, emptyBoard(*n))
		if err := context.Cause(t.Context()); err != nil {
			return err // the count is only a part
		}
		fmt.Printf("%d queens: %d solutions in %.3f s\n", *n, solutions, time.Since(start).Seconds())
		return nil
	})
}

// A board has queens in its first rows. Each field has a bit for each column.
type board struct {
	empty       uint32 // columns without a queen
	left, right uint32 // squares of the next row that a diagonal attacks
	choices     uint32 // squares of the next row that are still to be tried
}

func emptyBoard(n int) board {
	all := uint32(1)<<n - 1
	return board{empty: all, choices: all}
}

func (b board) place(queen uint32) board {
	next := board{empty: b.empty &^ queen, left: (b.left | queen) << 1, right: (b.right | queen) >> 1}
	next.choices = next.empty &^ (next.left | next.right)
	return next
}

// count adds the solutions that take b's first choice to those that do not.
func count(t *sched.Task, b board) int64 {
	if b.empty == 0 {
		return 1
	}
	if b.choices == 0 || t.Context().Err() != nil {
		return 0
	}
	queen := b.choices & -b.choices
	b.choices &^= queen
	with, without := sched.Fork(t, count, b.place(queen), b)
	return with + without
}
