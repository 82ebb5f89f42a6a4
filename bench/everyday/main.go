// Everyday compares pipelines and grouping with what a Go programmer would use instead, on 1 and 2
// workers with as many of Go's processors. Each ratio is the median over rounds in which the
// contenders take turns, and every run's result is checked.
//
//	go run ./everyday [-only=gzip|group|empty] [-rounds=5]
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"runtime"
	"slices"
	"time"

	"github.com/spindle/spindle/sched"
)

var (
	only   = flag.String("only", "", "run one of gzip, group and empty")
	rounds = flag.Int("rounds", 5, "runs of each contender")
)

type contender struct {
	name string
	run  func()
}

func main() {
	flag.Parse()
	parts := map[string]func(context.Context, int){"gzip": compareGzip, "group": compareGrouping, "empty": compareEmptyStages}
	if *rounds < 1 || *only != "" && parts[*only] == nil {
		log.Fatal("give -rounds from 1 up, and -only as gzip, group or empty")
	}
	for _, name := range []string{"gzip", "group", "empty"} {
		for workers := 1; workers <= 2 && (*only == "" || *only == name); workers++ {
			runtime.GOMAXPROCS(workers)
			rt, err := sched.New(sched.Workers(workers))
			must(err)
			parts[name](sched.WithRuntime(context.Background(), rt), workers)
			must(rt.Close())
		}
	}
}

// compare prints the time of ours over that of each peer.
func compare(title string, workers, rounds int, target float64, ours func(), peers ...contender) {
	all := append([]contender{{run: ours}}, peers...)
	seconds := make([][]float64, len(all))
	for round := range rounds {
		for turn := range all {
			i := (round + turn) % len(all)
			runtime.GC()
			start := time.Now()
			all[i].run()
			seconds[i] = append(seconds[i], time.Since(start).Seconds())
		}
	}
	for i, peer := range peers {
		ratios := make([]float64, rounds)
		for round := range ratios {
			ratios[round] = seconds[0][round] / seconds[i+1][round]
		}
		fmt.Printf("%-22s workers=%d %7.1f ms  %-20s %7.1f ms  ratio %.2f (%.2f to %.2f), target %.1f\n", title, workers,
			1e3*median(seconds[0]), peer.name, 1e3*median(seconds[i+1]), median(ratios), slices.Min(ratios), slices.Max(ratios), target)
	}
}

func median(values []float64) float64 {
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[len(sorted)/2] + sorted[(len(sorted)-1)/2]) / 2
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func expect[T comparable](what string, got, want T) {
	if got != want {
		log.Fatalf("%s: got %v, want %v", what, got, want)
	}
}
