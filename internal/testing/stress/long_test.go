package stress

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"runtime"
	"runtime/debug"
	"runtime/metrics"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
)

// A footprint is what the process holds between two rounds, in the order of gauges.
type footprint [len(gauges)]int64

// Some rise is no leak. Go keeps the threads and the goroutine records of its busiest
// moment, and the two workers of the lasting runtime keep up to 32 idle fibers each.
var gauges = [...]struct {
	name      string
	allowance int64
}{{"heap KB", 1 << 10}, {"RSS KB", 8 << 10}, {"goroutines", 64}, {"threads", 16}}

func measure() footprint {
	runtime.GC() // what finalizers and pools hold goes in the second cycle
	debug.FreeOSMemory()
	samples := []metrics.Sample{{Name: "/gc/heap/live:bytes"}, {Name: "/sched/threads/total:threads"}}
	metrics.Read(samples)
	return footprint{int64(samples[0].Value.Uint64() >> 10), residentKB(), int64(testenv.Goroutines()), int64(samples[1].Value.Uint64())}
}

// residentKB returns -1 where there is no /proc.
func residentKB() int64 {
	status, _ := os.ReadFile("/proc/self/status")
	_, rest, _ := strings.Cut(string(status), "VmRSS:")
	kb := int64(-1)
	_, _ = fmt.Sscan(rest, &kb)
	return kb
}

// checkFlat fails if all of the last three tenths are well above the first three.
func checkFlat(tenths []footprint) (err error) {
	for i, gauge := range gauges {
		var column []int64
		for _, tenth := range tenths {
			column = append(column, tenth[i])
		}
		if early, late := slices.Max(column[:3]), slices.Min(column[7:]); late > early+early/4+gauge.allowance {
			err = errors.Join(err, fmt.Errorf("%s grew from %d to %d", gauge.name, early, late))
		}
	}
	return err
}

func TestLong(t *testing.T) {
	if *tasks < 1 {
		t.Skip("needs -tasks")
	}
	runtime.MemProfileRate = 0 // the profiler keeps each new call stack for ever, and random programs never run out of them
	next := *seed
	if next == 0 {
		next = 1 + uint64(rand.Uint32())
	}
	fmt.Printf("seeds from %d, size %d\n%5s %8s %10s %12s", next, *size, "tenth", "seconds", "programs", "tasks")
	for _, gauge := range gauges {
		fmt.Printf(" %10s", gauge.name)
	}
	fmt.Println()
	tester, start := newTester(*size), time.Now()
	var tenths []footprint
	for tenth := 1; tenth <= 10; tenth++ {
		for ; float64(tester.finished) < *tasks*float64(tenth)/10; next++ {
			require.NoError(t, tester.round(next))
		}
		tenths = append(tenths, measure())
		fmt.Printf("%5d %8.1f %10d %12d", tenth, time.Since(start).Seconds(), tester.programs, tester.finished)
		for _, figure := range tenths[tenth-1] {
			fmt.Printf(" %10d", figure)
		}
		fmt.Println()
	}
	require.NoError(t, tester.close())
	fmt.Print(&tester.tally)
	require.NoError(t, checkFlat(tenths))
}

func TestALeakIsNotFlat(t *testing.T) {
	var kept [][]byte
	release := make(chan struct{})
	defer close(release)
	var tenths []footprint
	for range 10 {
		kept = append(kept, make([]byte, 2<<20))
		for range 50 {
			go func() { <-release }()
		}
		tenths = append(tenths, measure())
	}
	runtime.KeepAlive(kept)
	require.ErrorContains(t, checkFlat(tenths), "heap KB grew")
	require.ErrorContains(t, checkFlat(tenths), "goroutines grew")
	require.NoError(t, checkFlat(slices.Repeat(tenths[9:], 10)))
}
