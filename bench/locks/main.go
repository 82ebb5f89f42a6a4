// Command locks compares package lock with Go's own locks and channels, and checks
// time/hold against the program's own clock. With no flags it takes under a minute.
//
//	go run ./locks                       # all of it
//	go run ./locks -only 'mutex tasks/2' # the rows that match a regular expression
//
// A cell is the median, over interleaved pairs of runs, of lock's time over Go's.
// Both sides of a row run in the same setting: on goroutines with that GOMAXPROCS, or
// in tasks on that many workers. The locks have names, so they are measured throughout.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"runtime"
	"runtime/pprof"
	"slices"
	"sync"
	"time"

	"github.com/spindle/spindle/sched"
)

var (
	only     = flag.String("only", "", "run the rows that match this regular expression")
	pairs    = flag.Int("pairs", 7, "pairs of runs for each cell")
	length   = flag.Duration("length", 7*time.Millisecond, "serial work in each run")
	absolute = flag.Bool("absolute", false, "also print Go's nanoseconds for each operation")
	profile  = flag.String("cpuprofile", "", "write a CPU profile to this file")
)

func main() {
	flag.Parse()
	wanted, err := regexp.Compile(*only)
	check(err)
	if *pairs < 1 {
		log.Fatalf("-pairs is %d; it must be at least 1", *pairs)
	}
	if *profile != "" {
		file, err := os.Create(*profile)
		check(err)
		check(pprof.StartCPUProfile(file))
		defer pprof.StopCPUProfile()
	}
	calibrate()
	sweepLocks(wanted)
	compareChannels(wanted)
	checkHoldTimes(wanted)
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

// A setting is where callers run.
type setting struct {
	tasks   bool
	workers int
	rt      *sched.Runtime
}

func (s setting) String() string {
	if s.tasks {
		return fmt.Sprint("tasks/", s.workers)
	}
	return fmt.Sprint("goroutines/", s.workers)
}

func (s setting) with(use func(setting)) {
	if !s.tasks {
		defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(s.workers))
		use(s)
		return
	}
	var err error
	s.rt, err = sched.New(sched.Workers(s.workers))
	check(err)
	use(s)
	check(s.rt.Close())
}

// time returns how long some callers take together.
func (s setting) time(callers int, body func(caller int)) time.Duration {
	start := time.Now()
	if s.tasks {
		check(s.rt.Run(context.Background(), func(root *sched.Task) error {
			for i := range callers {
				root.Apply(func(*sched.Task) { body(i) })
			}
			return nil
		}))
	} else {
		var all sync.WaitGroup
		for i := range callers {
			all.Go(func() { body(i) })
		}
		all.Wait()
	}
	return time.Since(start)
}

// compare returns the median of ours over theirs, and of theirs. Each goes first in
// every other pair.
func compare(ours, theirs func() time.Duration) (ratio float64, base time.Duration) {
	var ratios, bases []float64
	for pair := range *pairs {
		var a, b time.Duration
		if pair%2 == 0 {
			a, b = ours(), theirs()
		} else {
			b, a = theirs(), ours()
		}
		ratios, bases = append(ratios, float64(a)/float64(b)), append(bases, float64(b))
	}
	return median(ratios), time.Duration(median(bases))
}

func median(values []float64) float64 {
	slices.Sort(values)
	return values[len(values)/2]
}

var stepsPerNano float64

// work computes for some steps, each of which needs the one before. Both locks must run
// the same copy of it, since a loop's speed depends on its alignment.
//
//go:noinline
func work(x uint64, steps int) uint64 {
	for range steps {
		x = x*6364136223846793005 + 1442695040888963407
	}
	return x
}

var sink uint64

func calibrate() {
	const steps = 1 << 20
	for range 20 {
		start := time.Now()
		sink = work(sink, steps)
		stepsPerNano = max(stepsPerNano, steps/float64(time.Since(start)))
	}
}

func stepsIn(d time.Duration) int { return int(float64(d)*stepsPerNano + 0.5) }
