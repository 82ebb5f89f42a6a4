package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/google/pprof/profile"

	"github.com/spindle/spindle/cmd/spindle/internal/child"
	"github.com/spindle/spindle/cmd/spindle/internal/gobuild"
	"github.com/spindle/spindle/counters/explain"
	"github.com/spindle/spindle/counters/logs"
	"github.com/spindle/spindle/internal/report/blame"
	"github.com/spindle/spindle/internal/report/page"
	"github.com/spindle/spindle/internal/text"
)

// A trialResult is what one run of the program gave.
type trialResult struct {
	explain.Input
	runtimes int // that printed counters
}

// The files in a trial's directory, beside the probe's.
const (
	runtimeCounters = "runtime.json"
	processCounters = "process.json"
)

// launch runs the program once, and reads what it left. An error's first line stands alone.
func (s *study) launch(ctx context.Context, t trial) (result trialResult, err error) {
	dir, err := os.MkdirTemp(s.dir, "run-")
	if err != nil {
		return result, err
	}
	defer os.RemoveAll(dir)
	launched := time.Now()
	process, err := s.execute(ctx, t, dir, io.Discard)
	if err != nil {
		return result, err
	}
	runs, err := readCounters(filepath.Join(dir, runtimeCounters))
	if result.runtimes = len(runs); err == nil && len(runs) == 0 {
		runs, err = readCounters(filepath.Join(dir, processCounters))
	}
	if err != nil {
		return result, err
	}
	if len(runs) > 0 {
		lifetime := func(run logs.Run) time.Duration { return run.Readings[len(run.Readings)-1].Time() }
		result.Input = explain.FromLog("", slices.MaxFunc(runs, func(a, b logs.Run) int { return cmp.Compare(lifetime(a), lifetime(b)) }))
	} else if slices.ContainsFunc(s.command, func(arg string) bool { return strings.HasPrefix(arg, "-") && strings.Contains(arg, "print-counter") }) {
		s.warn("The program gave no counters. Drop its --print-counter flags, which override the settings of scale.")
	}
	if t.traced {
		s.progress.status(fmt.Sprint("reading the trace on ", text.Count(t.workers, "CPU")))
		traced, err := readProbe(ctx, dir, blame.Options{Launched: launched, CPU: process.CPU})
		if err != nil {
			return result, err
		}
		if process.Wall, process.Profile = traced.Wall, traced.Profile; traced.CPUs != t.workers {
			process.CPUs = traced.CPUs
			s.warn("The program sets GOMAXPROCS itself, so its speed-up cannot be measured.")
		}
	}
	result.Source, result.Process = t.String(), process
	return result, nil
}

func readProbe(ctx context.Context, dir string, o blame.Options) (*explain.Process, error) {
	if allocations, err := os.ReadFile(filepath.Join(dir, gobuild.AllocationsFile)); err == nil {
		o.Allocations, _ = profile.ParseData(allocations) // without it, the samples in the allocator serve
	}
	file, err := os.Open(filepath.Join(dir, gobuild.TraceFile))
	if err != nil {
		return nil, withoutPath(err)
	}
	defer file.Close()
	return blame.Read(ctx, file, o)
}

// execute runs the program, and copies its output to stdout.
func (s *study) execute(ctx context.Context, t trial, dir string, stdout io.Writer) (*explain.Process, error) {
	cmd := exec.Command(s.program.Path)
	for _, arg := range s.program.Args {
		cmd.Args = append(cmd.Args, strings.ReplaceAll(arg, "{workers}", strconv.Itoa(t.workers)))
	}
	cmd.Dir = s.program.Dir
	cmd.Env = trialEnvironment(cmd.Environ(), t, dir)
	var output child.Excerpt
	if cmd.Stdout = io.MultiWriter(&output, stdout); s.showOutput {
		cmd.Stdout = io.MultiWriter(s.stderr, stdout)
	}
	cmd.Stderr = cmd.Stdout
	if s.input != "" {
		input, err := os.Open(s.input)
		if err != nil {
			return nil, err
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

	idleBefore, _ := idleSeconds()
	took, err := child.Timed(ctx, cmd, s.hurry)
	if err != nil {
		return nil, withOutput(s.describe(err, t), &output)
	}
	process := &explain.Process{
		CPUs: t.workers, Wall: took.Seconds(), CPU: (cmd.ProcessState.UserTime() + cmd.ProcessState.SystemTime()).Seconds(),
		Limit: cpuLimit(), Program: s.digest, Span: t.span,
	}
	if idle, known := idleSeconds(); known {
		process.Taken = max(0, float64(t.workers)*process.Wall-process.CPU-(idle-idleBefore))
	}
	return process, nil
}

// trialEnvironment replaces the user's settings for printing and measuring, and
// keeps the others, such as SPINDLE_BIND.
func trialEnvironment(inherited []string, t trial, dir string) []string {
	// A program of one process would remark that it has no network.
	patterns := slices.DeleteFunc(append(explain.Patterns(), page.Patterns()...), func(pattern string) bool {
		return strings.HasPrefix(pattern, "/network/") || strings.Contains(pattern, "/nats/")
	})
	span := "1"
	if !t.span { // or the program would remark that they are unavailable
		span, patterns = "0", slices.DeleteFunc(patterns, func(pattern string) bool { return strings.HasPrefix(pattern, "/span") })
	}
	var traceTo string
	if t.traced {
		traceTo = dir
	}
	// Of two variables of one name, the later counts.
	return append(logEnvironment(inherited, patterns, 0, filepath.Join(dir, runtimeCounters)),
		"GOMAXPROCS="+strconv.Itoa(t.workers), "SPINDLE_THREADS="+strconv.Itoa(t.workers), "SPINDLE_MEASURE_SPAN="+span, "SPINDLE_EXPLAIN=0",
		gobuild.TraceVariable+"="+traceTo, gobuild.CountersVariable+"="+filepath.Join(dir, processCounters))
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

// readCounters returns no runs if the program printed none.
func readCounters(path string) ([]logs.Run, error) {
	file, err := os.Open(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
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
		return nil, nil
	case err != nil:
		return nil, fmt.Errorf("cannot read the program's counters: %w", err)
	}
	return log.Runs, nil
}
