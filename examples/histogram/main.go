// Histogram rolls dice on every locality, and counts the sums in one histogram
// whose bins are spread over all of them.
//
// The bins are a window. A locality adds to another's bins without that one doing
// anything, inside an epoch that all open and close for the price of a reduction:
//
//	go build ./examples/histogram
//	spindle run -n 4 -- ./histogram --rolls=10000000 --dice=5
package main

import (
	"errors"
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"

	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/cluster"
	"github.com/spindle/spindle/sched/cluster/rma"
)

const (
	maxDice  = 100
	maxRolls = 1 << 36
	// Each piece has its own seed, so the counts do not depend on who rolls it.
	rollsInPiece = 1 << 16
)

type experiment struct {
	Rolls int64
	Dice  int
}

// Bin i counts the rolls whose sum is Dice + i.
func (x experiment) bins() int { return 5*x.Dice + 1 }

// binsOf returns the range of bins that a locality keeps, which may be empty.
func (x experiment) binsOf(locality, localities int) (first, end int) {
	return x.bins() * locality / localities, x.bins() * (locality + 1) / localities
}

func (x experiment) roll(piece int64) []int64 {
	counts, random := make([]int64, x.bins()), rand.New(rand.NewPCG(1, uint64(piece)))
	for range min(rollsInPiece, x.Rolls-piece*rollsInPiece) {
		bin := 0
		for range x.Dice {
			bin += random.IntN(6)
		}
		counts[bin]++
	}
	return counts
}

// build runs on every locality, and returns that one's bins.
var build = cluster.NewAction("build histogram", func(t *sched.Task, x experiment) ([]int64, error) {
	ctx := t.Context()
	here, size := cluster.Here(ctx), cluster.Size(ctx)
	first, end := x.binsOf(here, size)
	mine := make([]int64, end-first)
	window, err := rma.NewWindow(ctx, "bins", mine)
	if err != nil {
		return nil, err
	}
	epoch, err := window.CollectiveLockAll(ctx)
	if err != nil {
		return nil, err
	}

	addPiece := func(t *sched.Task, piece int64) {
		if t.Context().Err() != nil {
			return
		}
		counts := x.roll(piece)
		for target := range size {
			first, end := x.binsOf(target, size)
			t.Fail(epoch.Accumulate(target, 0, rma.Sum, counts[first:end]...))
		}
	}
	err = sched.Run(ctx, func(t *sched.Task) error { // all of this locality's tasks share the epoch
		for piece := int64(here); piece*rollsInPiece < x.Rolls; piece += int64(size) {
			sched.Apply(t, addPiece, piece)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	return mine, errors.Join(epoch.CollectiveUnlockAll(ctx), window.Free(ctx))
})

func main() {
	var x experiment
	flag.Int64Var(&x.Rolls, "rolls", 10_000_000, "number of rolls")
	flag.IntVar(&x.Dice, "dice", 3, "number of dice in each roll")
	cluster.Main(func(t *sched.Task) error {
		switch {
		case flag.NArg() > 0:
			return fmt.Errorf("unexpected argument %q: give the number of rolls as --rolls=1000", flag.Arg(0))
		case x.Rolls < 1 || x.Rolls > maxRolls:
			return fmt.Errorf("--rolls=%d: give a number from 1 to %d", x.Rolls, int64(maxRolls))
		case x.Dice < 1 || x.Dice > maxDice:
			return fmt.Errorf("--dice=%d: give a number from 1 to %d", x.Dice, maxDice)
		}
		parts, err := build.Everywhere(t.Context(), x)
		if err != nil {
			return err
		}
		bins := slices.Concat(parts...)
		tallest, total := slices.Max(bins), int64(0)
		for i, count := range bins {
			fmt.Printf("%3d %12d %s\n", x.Dice+i, count, strings.Repeat("#", int(50*count/tallest)))
			total += count
		}
		fmt.Printf("rolls: %d, localities: %d\n", total, len(parts))
		return nil
	})
}
