// Accuracy compares Spindle's counters with times that programs take themselves, under default settings.
//
//	go -C bench run ./accuracy
package main

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"regexp"
	"runtime"
	"slices"
	"time"

	"github.com/spindle/spindle/bench/internal/trial"
	"github.com/spindle/spindle/sched"
)

var (
	workers  = trial.Counts{1, 2}
	filter   = flag.String("run", "", "only the mixes whose name matches this `regexp`")
	rounds   = flag.Int("rounds", 5, "runs of each mix")
	timeout  = flag.Duration("timeout", 4*time.Second, "the limit on one run; a mix that reaches it fails")
	childMix = flag.String("mix", "", "run this mix once, in this process, and print the readings")
)

// A reading is a counter beside the program's own figure.
type reading struct {
	Counter                string
	Read, Truth, Tolerance float64
}

func main() {
	log.SetFlags(0)
	flag.Var(&workers, "workers", "the numbers of workers, which are also GOMAXPROCS")
	flag.Parse()
	command := compareAll
	if *childMix != "" {
		command = runOnce
	}
	if err := command(); err != nil {
		log.Fatal(err)
	}
}

func runOnce() error {
	i := slices.IndexFunc(mixes, func(m mix) bool { return m.name == *childMix })
	if i < 0 {
		return fmt.Errorf("there is no mix %q", *childMix)
	}
	readings, err := mixes[i].read(mixes[i].size)
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(readings)
}

func (m mix) read(size int) (readings []reading, err error) {
	rt, err := sched.New()
	if err != nil {
		return nil, err
	}
	defer func() { err = errors.Join(err, rt.Close()) }()
	var expected truths
	before, start := rt.Snapshot(), time.Now()
	err = rt.Run(context.Background(), func(t *sched.Task) error {
		expected = m.run(t, size)
		return nil
	})
	wall, counted := time.Since(start), rt.Snapshot().Since(before)
	if err != nil {
		return nil, err
	}
	for _, t := range expected(wall * time.Duration(runtime.GOMAXPROCS(0))) {
		value, err := counted.Value(t.counter)
		if err != nil {
			return nil, err
		}
		readings = append(readings, reading{t.counter, value, t.value, t.tolerance})
	}
	return readings, nil
}

func compareAll() error {
	wanted, err := regexp.Compile(*filter)
	if err != nil {
		return err
	}
	var failures []error
	var figures, misses int
	fmt.Printf("%-20s %7s  %-36s %12s %8s  %s\n", "mix", "workers", "counter", "own figure", "error", "least to most")
	for _, m := range mixes {
		for _, n := range workers {
			if !wanted.MatchString(m.name) || n < m.minWorkers {
				continue
			}
			runs, err := trial.Interleave(*rounds, 1, func(int) ([]reading, error) {
				return trial.Self[[]reading](n, *timeout, "-mix", m.name)
			})
			if err != nil {
				fmt.Printf("%-20s %7d  failed\n", m.name, n)
				failures = append(failures, fmt.Errorf("%s on %d: %w", m.name, n, err))
				continue
			}
			for _, readings := range byCounter(slices.Concat(runs[0]...)) {
				line, holds := judge(readings)
				fmt.Printf("%-20s %7d  %s\n", m.name, n, line)
				if figures++; !holds {
					misses++
				}
			}
		}
	}
	fmt.Printf("\n%d of %d figures miss their tolerance, and %d mixes failed\n", misses, figures, len(failures))
	return errors.Join(failures...)
}

func byCounter(readings []reading) (groups [][]reading) {
	for _, r := range readings {
		i := slices.IndexFunc(groups, func(g []reading) bool { return g[0].Counter == r.Counter })
		if i < 0 {
			i, groups = len(groups), append(groups, nil)
		}
		groups[i] = append(groups[i], r)
	}
	return groups
}

// judge describes the readings of one counter, and reports whether their median error is tolerable.
func judge(readings []reading) (line string, holds bool) {
	relative := func(r reading) float64 { return r.Read/r.Truth - 1 }
	least, most := math.Inf(1), math.Inf(-1)
	for _, r := range readings {
		least, most = min(least, relative(r)), max(most, relative(r))
	}
	median, first := trial.Median(readings, relative), readings[0]
	line = fmt.Sprintf("%-36s %12.0f %+7.1f%%  %+.1f%% to %+.1f%%", first.Counter,
		trial.Median(readings, func(r reading) float64 { return r.Truth }), 100*median, 100*least, 100*most)
	if holds = math.Abs(median) <= first.Tolerance; !holds {
		line += fmt.Sprintf("  MISSES %g%%", 100*first.Tolerance)
	}
	return line, holds
}
