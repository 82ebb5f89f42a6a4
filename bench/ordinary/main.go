// Ordinary measures what code that was written for goroutines costs on Spindle, with default settings.
//
//	go -C bench run ./ordinary
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"slices"
	"time"

	"github.com/spindle/spindle/bench/internal/trial"
)

var (
	workers  = trial.Counts{1, 2}
	filter   = flag.String("run", "", "only the rows whose name matches this `regexp`")
	rounds   = flag.Int("rounds", 5, "runs of each form")
	timeout  = flag.Duration("timeout", 4*time.Second, "the limit on one run; a row that reaches it fails")
	childRow = flag.String("row", "", "run this row once, in this process, and print the sample")
	peer     = flag.Bool("peer", false, "with -row, run the form that Spindle's is compared with")
)

func main() {
	log.SetFlags(0)
	flag.Var(&workers, "workers", "the numbers of workers, which are also GOMAXPROCS")
	flag.Parse()
	command := compareAll
	if *childRow != "" {
		command = runOnce
	}
	if err := command(); err != nil {
		log.Fatal(err)
	}
}

func runOnce() error {
	i := slices.IndexFunc(rows, func(r row) bool { return r.name == *childRow })
	if i < 0 {
		return fmt.Errorf("there is no row %q", *childRow)
	}
	run := rows[i].spindle
	if *peer {
		run = rows[i].peer
	}
	done, used, err := run(rows[i].size)
	if err != nil {
		return err
	}
	if done != rows[i].size {
		return fmt.Errorf("%d were done of %d", done, rows[i].size)
	}
	return json.NewEncoder(os.Stdout).Encode(used)
}

func compareAll() error {
	wanted, err := regexp.Compile(*filter)
	if err != nil {
		return err
	}
	var failures []error
	fmt.Printf("%-15s %7s  %-10s %10s  %-22s %s\n", "row", "workers", "against", "its time", "time over it", "memory over it")
	for _, r := range rows {
		for _, n := range workers {
			if !wanted.MatchString(r.name) {
				continue
			}
			samples, err := trial.Interleave(*rounds, 2, func(form int) (trial.Usage, error) {
				return trial.Self[trial.Usage](n, *timeout, "-row", r.name, fmt.Sprint("-peer=", form == 1))
			})
			fmt.Printf("%-15s %7d  %-10s ", r.name, n, r.against)
			if err != nil {
				fmt.Println("failed")
				failures = append(failures, fmt.Errorf("%s on %d: %w", r.name, n, err))
				continue
			}
			wall := func(u trial.Usage) float64 { return u.Wall.Seconds() }
			peak := func(u trial.Usage) float64 { return float64(u.Peak) }
			fmt.Printf("%7.1f ms  %-22s %s\n", 1e3*trial.Median(samples[1], wall),
				judge(trial.Median(samples[0], wall)/trial.Median(samples[1], wall), r.maxTime),
				judge(trial.Median(samples[0], peak)/trial.Median(samples[1], peak), r.maxMemory))
		}
	}
	return errors.Join(failures...)
}

func judge(ratio, target float64) string {
	switch {
	case target == 0:
		return fmt.Sprintf("%.2f", ratio)
	case ratio <= target:
		return fmt.Sprintf("%.2f, within %g", ratio, target)
	}
	return fmt.Sprintf("%.2f, MISSES %g", ratio, target)
}
