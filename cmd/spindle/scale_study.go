package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spindle/spindle/cmd/spindle/internal/gobuild"
	"github.com/spindle/spindle/counters"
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

	dir     string // for the program and what it writes
	program *gobuild.Program
	probed  bool
	digest  string

	used       map[int]bool // the numbers of workers that the program really had
	ownRuntime bool         // it makes a runtime of Spindle, which can measure the span
}

// A trial is one run to make.
type trial struct {
	workers      int
	repeat       int // from 1 if it is timed
	traced, span bool
}

func (t trial) String() string {
	cpus := text.Count(t.workers, "CPU")
	switch {
	case t.traced:
		return cpus + ", traced"
	case t.span:
		return cpus + ", work and span"
	}
	return fmt.Sprintf("%s, repeat %d", cpus, t.repeat)
}

// plan returns the trials as far as they are known. It interleaves the repeats, so that a
// slow spell of the machine does not fall on one number of CPUs, and an early end still leaves a curve.
func (s *study) plan() (trials []trial) {
	for repeat := range s.repeats {
		for _, workers := range s.workers {
			trials = append(trials, trial{workers: workers, repeat: repeat + 1})
		}
	}
	if s.probed {
		for _, workers := range s.workers {
			trials = append(trials, trial{workers: workers, traced: true})
		}
	}
	if s.ownRuntime && !s.noSpan {
		trials = append(trials, trial{workers: s.workers[len(s.workers)-1], span: true})
	}
	return trials
}

// run makes the trials, up to the first that fails.
func (s *study) run(ctx context.Context) (err error) {
	s.used, s.progress = map[int]bool{}, newProgress(s.stderr, s.quiet, s.showOutput)
	defer s.progress.finish()
	if s.dir, err = os.MkdirTemp("", "spindle-scale-"); err != nil {
		return err
	}
	defer os.RemoveAll(s.dir)
	if s.dir, err = filepath.Abs(s.dir); err != nil { // the program may change its directory
		return err
	}
	if err := s.prepare(ctx); err != nil {
		return s.fail("", err)
	}
	for i := 0; i < len(s.plan()); i++ {
		s.progress.trials = s.plan()
		err := s.try(ctx, s.progress.trials[i])
		if err == nil && i+1 == len(s.workers) && i > 0 && len(s.used) == 1 && !s.probed {
			err = errors.New("the program sets its own number of workers, so its speed-up cannot be measured; " +
				"drop its --threads or its sched.Workers option, or pass the number to its own flag, as in -n={workers}")
		}
		if err != nil {
			return s.fail(fmt.Sprintf("run %d of %d: ", i+1, len(s.plan())), err)
		}
		if i+1 == s.repeats*len(s.workers) && s.untilSettled && s.repeats < noisyRepeats && !explain.Settled(s.inputs...) {
			s.repeats += 2
		}
	}
	return nil
}

func (s *study) fail(when string, err error) error {
	summary, _, _ := strings.Cut(err.Error(), "\n")
	s.failures = append(s.failures, when+summary)
	return err
}

func (s *study) try(ctx context.Context, t trial) error {
	s.progress.begin(t)
	result, err := s.launch(ctx, t)
	if _, stopped := errors.AsType[statusError](err); err != nil && t.traced && !stopped {
		s.progress.end(t, 0)
		summary, _, _ := strings.Cut(err.Error(), "\n")
		s.warn("A traced run gave nothing, so lines may be missing: %s.", summary)
		return nil
	}
	if err != nil {
		return err
	}
	if result.runtimes > 0 {
		s.ownRuntime = true
		s.progress.trials = s.plan()
	}
	s.progress.end(t, result.Process.Wall)
	if result.runtimes > 1 {
		s.warn("The program made several runtimes. The counters are those of the one that lived the longest.")
	}
	if result.runtimes > 0 {
		report := explain.Runs(explain.Input{Samples: result.Samples})
		if len(report.Runs) == 0 {
			return errors.New("the program printed too few counters; drop its --print-counter flags, which override those of scale")
		}
		workers := report.Runs[0].Workers
		if s.used[workers] = true; workers != t.workers {
			s.warn("Asked for %s, the program used %d: it has named pools too, or a flag or an option of its own overrides SPINDLE_THREADS.", text.Count(t.workers, "worker"), workers)
		}
		if t.span && !slices.ContainsFunc(result.Samples, func(s counters.Sample) bool { return strings.HasPrefix(s.Name, "/span") && s.Value > 0 }) {
			s.warn("The program did not measure its span. It may be built with an older Spindle, or ask for counters of its own.")
			return nil // or it would count as a timed run
		}
	}
	s.inputs = append(s.inputs, result.Input)
	return nil
}

func (s *study) warn(format string, args ...any) {
	if s.remark(format, args...) {
		s.progress.note(s.remarks[len(s.remarks)-1])
	}
}
