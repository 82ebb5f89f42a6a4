package goruntime

import (
	"runtime"
	"slices"
	"sync"
	"testing"
	"unsafe"

	"github.com/stretchr/testify/require"
)

func TestNothingIsLostWhileProcessorsComeAndGo(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(1))
	const goroutines, each = 16, 50_000
	var sum Sum
	var adders sync.WaitGroup
	for g := range goroutines {
		adders.Go(func() {
			for i := range each {
				if sum.Add(3); i == each/2 {
					runtime.GOMAXPROCS(1 + g%7)
				}
			}
		})
	}
	for last := int64(0); last < 3*goroutines*each/2; runtime.Gosched() {
		now := sum.Load()
		require.GreaterOrEqual(t, now, last)
		last = now
	}
	adders.Wait()
	require.EqualValues(t, 3*goroutines*each, sum.Load())
}

func TestCellsShareNoCacheLineAndNeverMove(t *testing.T) {
	var cells Cells[int64]
	first := cells.create(2)
	for _, id := range []int{0, 40, 1, 3} {
		cells.create(id)
	}
	require.Same(t, first, cells.create(2))
	var lines []uintptr
	for cell := range cells.All {
		lines = append(lines, uintptr(unsafe.Pointer(cell))/cacheLine)
	}
	slices.Sort(lines)
	require.Len(t, slices.Compact(lines), 5)
}

// A panic while pinned would be fatal.
func TestANilSumPanicsRecoverably(t *testing.T) {
	var sum *Sum
	require.Panics(t, func() { sum.Add(1) })
}
