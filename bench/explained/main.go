// Explained scores spindle scale on programs whose causes of poor scaling are known.
//
//	go -C bench/explained run . -parts open,heldout
//
// It times each program and its repaired form itself, and then reads the report on the program.
package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spindle/spindle/bench/internal/trial"
)

var (
	parts     = flag.String("parts", "open", "open, heldout, or both with a comma")
	filter    = flag.String("run", "", "only programs whose name, kinds, or \"plain\" or \"spindle\" match this `regexp`")
	cpus      = flag.Int("cpus", 2, "the number of CPUs to compare with one")
	rounds    = flag.Int("rounds", 3, "timed runs of each form; 0 leaves out the figures that need them")
	timesOnly = flag.Bool("times", false, "only time the programs, to check their labels on this machine")
	spindle   = flag.String("spindle", "", "a built spindle `command`, in place of this checkout's")
	reports   = flag.String("reports", "", "a `directory` in which to keep each report's JSON")
	timeout   = flag.Duration("timeout", 5*time.Minute, "the limit on one command")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	wanted, err := regexp.Compile(*filter)
	if err != nil {
		return err
	}
	bin, err := os.MkdirTemp("", "explained")
	if err != nil {
		return err
	}
	defer os.RemoveAll(bin)
	if *spindle == "" && !*timesOnly {
		*spindle = filepath.Join(bin, "spindle.exe")
		if _, err := trial.Output(0, *timeout, "go", "-C", "../..", "build", "-o", *spindle, "./cmd/spindle"); err != nil {
			return fmt.Errorf("building spindle: %w", err)
		}
	}
	var failures []error
	for part := range strings.SplitSeq(*parts, ",") {
		programs, err := readPart(part)
		if err != nil {
			return err
		}
		programs = slices.DeleteFunc(programs, func(p program) bool {
			return !slices.ContainsFunc([]string{p.name, p.kinds(), p.runtime()}, wanted.MatchString)
		})
		failures = append(failures, scorePart(part, programs, bin))
	}
	return errors.Join(failures...)
}

func (p program) runtime() string {
	if p.usesSpindle {
		return "spindle"
	}
	return "plain"
}

func scorePart(part string, programs []program, bin string) error {
	fmt.Printf("%-11s %-8s %-19s %7s %8s %5s %9s  %s\n",
		part, "", "label", "1 CPU", "speed-up", "gain", "predicted", "verdict and first causes")
	var total score
	var failures []error
	for _, p := range programs {
		t, err := measure(p, bin)
		var r report // stays empty after a failure, which so counts as a miss
		if err == nil && !*timesOnly {
			r, err = explain(p)
		}
		if err != nil {
			failures = append(failures, fmt.Errorf("%s: %w", p.path(), err))
		}
		row := fmt.Sprintf("%-11s %-8s %-19s %6.2fs %8.2f %5.2f", p.name, p.runtime(), p.kinds(), t.one, t.speedUp(), t.gain())
		row = strings.NewReplacer("NaNs", "   -", "NaN", "  -").Replace(row)
		if !*timesOnly {
			row += fmt.Sprintf(" %9.2f  %s", r.Verdict.Gain, r.Verdict.Outcome)
			for _, c := range r.causes()[:min(2, len(r.causes()))] {
				row += fmt.Sprintf("; %s %s:%d", c.Kind, c.Place.Function, c.Place.Line)
			}
			if faults := total.add(p, t, r, *cpus); len(faults) > 0 {
				row += "  WRONG: " + strings.Join(faults, ", ")
			}
		}
		fmt.Println(row)
	}
	if !*timesOnly {
		fmt.Printf("\n%s, %d programs:\n", part, len(programs))
		total.print(os.Stdout)
	}
	fmt.Println()
	return errors.Join(failures...)
}

// measure times whole processes, and checks that all of them print the same.
func measure(p program, bin string) (timing, error) {
	binary := filepath.Join(bin, p.name+".exe")
	type form struct {
		cpus    int
		command []string
	}
	forms := []form{{1, []string{binary}}, {*cpus, []string{binary}}}
	if len(p.labels) > 0 {
		forms = append(forms, form{*cpus, []string{binary, "-repaired"}})
	}
	var samples [][]time.Duration
	var first []byte
	_, err := trial.Output(0, *timeout, "go", "build", "-o", binary, "./"+p.path())
	if err == nil {
		samples, err = trial.Interleave(*rounds, len(forms), func(i int) (time.Duration, error) {
			start := time.Now()
			out, err := trial.Output(forms[i].cpus, *timeout, forms[i].command...)
			if first == nil {
				first = out
			}
			if err == nil && !bytes.Equal(out, first) {
				err = fmt.Errorf("printed %q and then %q", first, out)
			}
			return time.Since(start), err
		})
	}
	samples = append(samples, nil, nil, nil) // for the forms that did not run
	median := func(i int) float64 { return trial.Median(samples[i], time.Duration.Seconds) }
	return timing{median(0), median(1), median(2)}, err
}

func explain(p program) (report, error) {
	var saved struct{ Report report }
	out, err := trial.Output(0, *timeout, *spindle, "scale", "-q", "--json", fmt.Sprint("--workers=1,", *cpus),
		"--", "go", "run", "./"+p.path())
	if err == nil {
		err = json.Unmarshal(out, &saved)
	}
	if err == nil && *reports != "" {
		err = os.WriteFile(filepath.Join(*reports, p.name+".json"), out, 0o644)
	}
	return saved.Report, err
}
