// Real measures real jobs on Spindle, with default settings, beside their best form in plain Go.
//
//	go -C bench run ./real
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"runtime/pprof"
	"slices"
	"time"

	"github.com/spindle/spindle/bench/internal/trial"
	"github.com/spindle/spindle/sched"
)

var (
	workers  = trial.Counts{1, 2}
	filter   = flag.String("run", "", "only the jobs whose name matches this `regexp`")
	rounds   = flag.Int("rounds", 5, "runs of each form")
	timeout  = flag.Duration("timeout", time.Minute, "the limit on one run")
	profiles = flag.String("cpuprofile", "", "write each form's CPU profile into this `directory`, in one more run")
	childJob = flag.String("job", "", "run this job once, in this process, and print the sample")
	form     = flag.String("form", "spindle", "the form for -job")
)

// A sample is what one process reports.
type sample struct {
	trial.Usage
	Result string
}

func main() {
	log.SetFlags(0)
	flag.Var(&workers, "workers", "the numbers of workers, which are also GOMAXPROCS")
	flag.Parse()
	command := compareAll
	if *childJob != "" {
		command = runOnce
	}
	if err := command(); err != nil {
		log.Fatal(err)
	}
}

// runOnce times one form. Spindle's time includes starting and closing its runtime.
func runOnce() error {
	i := slices.IndexFunc(jobs, func(j job) bool { return j.name == *childJob })
	if i < 0 || *form != "spindle" && !slices.Contains(jobs[i].plain, *form) {
		return fmt.Errorf("there is no job %q with a form %q", *childJob, *form)
	}
	w, err := jobs[i].prepare(false)
	if err != nil {
		return err
	}
	if *profiles != "" {
		file, err := os.Create(filepath.Join(*profiles, fmt.Sprintf("%s-%s-%d.pprof", *childJob, filepath.Base(*form), runtime.GOMAXPROCS(0))))
		if err != nil {
			return err
		}
		defer file.Close()
		if err := pprof.StartCPUProfile(file); err != nil {
			return err
		}
		defer pprof.StopCPUProfile()
	}
	usage := trial.Measure(func() {
		if *form == "spindle" {
			sched.Main(w.spindle)
		} else {
			err = w.plain[slices.Index(jobs[i].plain, *form)]()
		}
	})
	if err != nil {
		return err
	}
	return json.NewEncoder(os.Stdout).Encode(sample{usage, w.result()})
}

// figures are time, CPU time and peak memory.
type figures [3]float64

func medians(samples []sample) figures {
	return figures{
		trial.Median(samples, func(s sample) float64 { return s.Wall.Seconds() }),
		trial.Median(samples, func(s sample) float64 { return s.CPU.Seconds() }),
		trial.Median(samples, func(s sample) float64 { return float64(s.Peak) }),
	}
}

func compareAll() error {
	wanted, err := regexp.Compile(*filter)
	if err != nil {
		return err
	}
	var failures []error
	for _, n := range workers {
		fmt.Printf("%-36s %19s %23s\n", fmt.Sprint("workers: ", n), "best plain Go", "Spindle over it")
		fmt.Printf("%-24s %-11s %9s %9s %7s %7s %7s\n", "job", "form", "time", "memory", "time", "CPU", "memory")
		var all, irregular []figures
		for _, j := range jobs {
			if !wanted.MatchString(j.name) {
				continue
			}
			ratios, err := compare(j, n)
			if err != nil {
				fmt.Printf("%-24s failed\n", j.name)
				failures = append(failures, fmt.Errorf("%s on %d: %w", j.name, n, err))
				ratios = figures{math.NaN(), math.NaN(), math.NaN()} // no mean may leave it out
			}
			if all = append(all, ratios); j.irregular {
				irregular = append(irregular, ratios)
			}
		}
		printMean("geometric mean", all)
		printMean("geometric mean of the irregular jobs", irregular)
		fmt.Println()
	}
	return errors.Join(failures...)
}

// compare prints a job's row, and returns its ratios.
func compare(j job, workers int) (ratios figures, err error) {
	forms := append([]string{"spindle"}, j.plain...)
	var first string
	samples, err := trial.Interleave(*rounds, len(forms), func(i int) (sample, error) {
		s, err := trial.Self[sample](workers, *timeout, "-job", j.name, "-form", forms[i])
		if first == "" {
			first = s.Result
		}
		if err == nil && s.Result != first {
			err = fmt.Errorf("%s gave %s, and an earlier run %s", forms[i], s.Result, first)
		}
		return s, err
	})
	if err != nil {
		return ratios, err
	}
	best := 1
	for i := 2; i < len(forms); i++ {
		if medians(samples[i])[0] < medians(samples[best])[0] {
			best = i
		}
	}
	spindle, plain := medians(samples[0]), medians(samples[best])
	for i := range ratios {
		ratios[i] = spindle[i] / plain[i]
	}
	fmt.Printf("%-24s %-11s %6.0f ms %6.0f MB %7.2f %7.2f %7.2f\n",
		j.name, forms[best], plain[0]*1e3, plain[2]/1e6, ratios[0], ratios[1], ratios[2])
	for i := 0; *profiles != "" && i < len(forms) && err == nil; i++ {
		_, err = trial.Self[sample](workers, *timeout, "-job", j.name, "-form", forms[i], "-cpuprofile", *profiles)
	}
	return ratios, err
}

func printMean(title string, rows []figures) {
	if len(rows) == 0 {
		return
	}
	mean := figures{1, 1, 1}
	for _, row := range rows {
		for i, ratio := range row {
			mean[i] *= math.Pow(ratio, 1/float64(len(rows)))
		}
	}
	fmt.Printf("%-56s %7.2f %7.2f %7.2f\n", title, mean[0], mean[1], mean[2])
}
