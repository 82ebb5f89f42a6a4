package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strings"

	"github.com/spindle/spindle/counters/explain"
	"github.com/spindle/spindle/internal/text"
)

// A study is the runs of one scale command.
type study struct {
	scaleOptions
	findings
	hurry    <-chan struct{}
	stderr   io.Writer
	progress *progress

	used    map[int]bool // the numbers of workers that the program really had
	outside float64      // the least time, in seconds, that a process spent without its runtime
	fastest float64      // the shortest life of a runtime
}

// A trial is one run to make.
type trial struct {
	workers int
	repeat  int // from 1; 0 for the run that measures the span
}

func (t trial) String() string {
	if t.repeat == 0 {
		return text.Count(t.workers, "worker") + ", work and span"
	}
	return fmt.Sprintf("%s, repeat %d", text.Count(t.workers, "worker"), t.repeat)
}

// trials interleaves the repeats, so that a slow spell of the machine does not
// fall on one number of workers, and an early end still leaves a curve.
func (o *scaleOptions) trials() (trials []trial) {
	for repeat := range o.repeats {
		for _, workers := range o.workers {
			trials = append(trials, trial{workers, repeat + 1})
		}
	}
	if !o.noSpan {
		trials = append(trials, trial{workers: o.workers[len(o.workers)-1]})
	}
	return trials
}

// run makes the trials, up to the first that fails.
func (s *study) run(ctx context.Context) error {
	trials := s.trials()
	s.used, s.outside, s.fastest = map[int]bool{}, math.Inf(1), math.Inf(1)
	s.progress = newProgress(s.stderr, trials, s.quiet, s.showOutput)
	defer s.progress.finish()
	defer s.remarkOnTimeOutside()
	for i, t := range trials {
		err := s.try(ctx, t)
		if err == nil && i+1 == len(s.workers) && i > 0 && len(s.used) == 1 {
			err = errors.New("the program sets its own number of workers, so its speed-up cannot be measured; " +
				"drop its --threads or its sched.Workers option, or pass the number to its own flag, as in -n={workers}")
		}
		if err != nil {
			summary, _, _ := strings.Cut(err.Error(), "\n")
			s.failures = append(s.failures, fmt.Sprintf("run %d of %d: %s", i+1, len(trials), summary))
			return err
		}
	}
	return nil
}

func (s *study) try(ctx context.Context, t trial) error {
	s.progress.begin(t)
	result, err := s.launch(ctx, t)
	if err != nil {
		return err
	}
	report := explain.Runs(result.Input)
	if len(report.Runs) == 0 {
		return errors.New("the program printed too few counters; drop its --print-counter flags, which override those of scale")
	}
	run := report.Runs[0]
	s.progress.end(t, run.Wall)

	if result.runtimes > 1 {
		s.warn("The program made several runtimes. The figures are those of the one that lived the longest.")
	}
	if run.Workers != t.workers {
		s.warn("Asked for %s, the program used %d: it has named pools too, or a flag or an option of its own overrides SPINDLE_THREADS.", text.Count(t.workers, "worker"), run.Workers)
	}
	if t.repeat > 0 {
		s.used[run.Workers] = true
		s.outside, s.fastest = min(s.outside, result.elapsed.Seconds()-run.Wall), min(s.fastest, run.Wall)
	} else if report.Bound == nil || report.Bound.Span == 0 {
		s.warn("The program did not measure its span. It may be built with an older Spindle, or ask for counters of its own.")
		return nil // or it would count as a timed run
	}
	s.inputs = append(s.inputs, result.Input)
	return nil
}

func (s *study) warn(format string, args ...any) {
	if s.remark(format, args...) {
		s.progress.note(s.remarks[len(s.remarks)-1])
	}
}

// remarkOnTimeOutside keeps a serial start or end from passing unseen.
func (s *study) remarkOnTimeOutside() {
	const noticeable = 0.05 // seconds; well above what it takes to start a process
	if s.outside > max(noticeable, s.fastest/10) {
		s.remark("Each run also spent %s or more before its runtime started or after it closed. The figures leave that out.", text.Duration(s.outside))
	}
}
