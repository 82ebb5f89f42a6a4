package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spindle/spindle/cmd/spindle/internal/child"
	"github.com/spindle/spindle/cmd/spindle/internal/page"
	"github.com/spindle/spindle/counters/explain"
	"github.com/spindle/spindle/counters/logs"
)

// A trialResult is what one run of the program gave.
type trialResult struct {
	explain.Input
	runtimes int
	elapsed  time.Duration // of the whole process
}

// launch runs the program once. An error's first line stands alone.
func (s *study) launch(ctx context.Context, t trial) (result trialResult, err error) {
	dir, err := os.MkdirTemp("", "spindle-scale-")
	if err != nil {
		return result, err
	}
	defer os.RemoveAll(dir)
	destination, err := filepath.Abs(filepath.Join(dir, "counters.json")) // the program may change its directory
	if err != nil {
		return result, err
	}

	cmd := exec.Command(s.command[0])
	for _, arg := range s.command[1:] {
		cmd.Args = append(cmd.Args, strings.ReplaceAll(arg, "{workers}", strconv.Itoa(t.workers)))
	}
	cmd.Env = trialEnvironment(os.Environ(), t, destination)
	var output child.Excerpt
	if cmd.Stdout = &output; s.showOutput {
		cmd.Stdout = s.stderr
	}
	cmd.Stderr = cmd.Stdout
	if s.input != "" {
		input, err := os.Open(s.input)
		if err != nil {
			return result, err
		}
		defer input.Close()
		cmd.Stdin = input
	}
	if s.timeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, s.timeout,
			statusError{fmt.Errorf("the program took longer than --timeout=%v (%v)", s.timeout, t), statusTimeout})
		defer cancel()
	}

	start := time.Now()
	if err := child.Run(ctx, cmd, s.hurry); err != nil {
		return result, withOutput(s.describe(err, t), &output)
	}
	result.elapsed = time.Since(start)
	runs, err := s.readCounters(destination)
	if err != nil {
		return result, withOutput(err, &output)
	}
	lifetime := func(run logs.Run) time.Duration { return run.Readings[len(run.Readings)-1].Time() }
	longest := slices.MaxFunc(runs, func(a, b logs.Run) int { return cmp.Compare(lifetime(a), lifetime(b)) })
	result.Input, result.runtimes = explain.FromLog(t.String(), longest), len(runs)
	return result, nil
}

// trialEnvironment replaces the user's settings for printing and measuring, and
// keeps the others, such as SPINDLE_BIND.
func trialEnvironment(inherited []string, t trial, destination string) []string {
	// A program of one process would remark that it has no network.
	patterns := slices.DeleteFunc(append(explain.Patterns(), page.Patterns()...), func(pattern string) bool {
		return strings.HasPrefix(pattern, "/network/") || strings.Contains(pattern, "/nats/")
	})
	span := "1"
	if t.repeat > 0 { // or the program would remark that they are unavailable
		span, patterns = "0", slices.DeleteFunc(patterns, func(pattern string) bool { return strings.HasPrefix(pattern, "/span") })
	}
	return append(logEnvironment(without(inherited, "SPINDLE_THREADS=", "SPINDLE_MEASURE_SPAN=", "SPINDLE_EXPLAIN="), patterns, 0, destination),
		"SPINDLE_THREADS="+strconv.Itoa(t.workers), "SPINDLE_MEASURE_SPAN="+span, "SPINDLE_EXPLAIN=0")
}

// describe words an error of [child.Run].
func (s *study) describe(err error, t trial) error {
	if _, ok := errors.AsType[statusError](err); ok {
		return err
	}
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return fmt.Errorf("the program failed (%v): %w", t, exit)
	}
	return cannotRun(s.command[0], err)
}

func withOutput(err error, output *child.Excerpt) error {
	lines := output.Lines()
	if stopped, ok := errors.AsType[statusError](err); len(lines) == 0 || ok && stopped.status > 128 {
		return err
	}
	return fmt.Errorf("%w\nIts output:\n  | %s", err, strings.Join(lines, "\n  | "))
}

func (s *study) readCounters(path string) ([]logs.Run, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, s.noCounters("it is no Spindle program, or it calls none of sched.Main, Start and New\n" +
			"The runtime that package par starts by itself reads no settings. To measure it, put the work inside sched.Main.")
	}
	if err != nil {
		return nil, err
	}
	defer file.Close()
	log, err := logs.Read(file)
	switch {
	case log != nil && len(log.Problems) > 0:
		return nil, fmt.Errorf("cannot read the program's counters: %v", log.Problems[0])
	case errors.Is(err, logs.ErrNoCounters):
		return nil, s.noCounters("it made a runtime, but ended without calling Close or stop")
	case err != nil:
		return nil, fmt.Errorf("cannot read the program's counters: %w", err)
	}
	return log.Runs, nil
}

func (s *study) noCounters(reason string) error {
	if slices.ContainsFunc(s.command, func(arg string) bool { return strings.HasPrefix(arg, "-") && strings.Contains(arg, "print-counter") }) {
		reason = "drop its --print-counter flags, which override the settings of scale"
	}
	return fmt.Errorf("the program gave no counters: %s", reason)
}
