package main

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/spindle/spindle/bench/internal/work"
)

// explaining, tracing and measuringSpan switch a tool on through the environment, as a user would.
// What it writes at exit is off the clock.
func explaining(start work.Starter) work.Starter {
	return diagnosing(start, "Where the time went", func(string) map[string]string {
		return map[string]string{"SPINDLE_EXPLAIN": "1"}
	})
}

func tracing(start work.Starter) work.Starter {
	return diagnosing(start, "traceEvents", func(dir string) map[string]string {
		return map[string]string{"SPINDLE_TIMELINE": filepath.Join(dir, "timeline.json")}
	})
}

func measuringSpan(start work.Starter) work.Starter {
	return diagnosing(start, "/time/span,", func(dir string) map[string]string {
		return map[string]string{
			"SPINDLE_MEASURE_SPAN": "1", "SPINDLE_PRINT_COUNTER": "/span/time/span",
			"SPINDLE_PRINT_COUNTER_DESTINATION": filepath.Join(dir, "counters"),
		}
	})
}

// diagnosing fails unless the proof is on standard error or in a file of dir, since a tool that is off would look cheap.
func diagnosing(start work.Starter, proof string, variables func(dir string) map[string]string) work.Starter {
	return func(workers int) (work.Runner, error) {
		dir, err := os.MkdirTemp("", "spindle-bench")
		if err != nil {
			return work.Runner{}, err
		}
		for name, value := range variables(dir) {
			err = errors.Join(err, os.Setenv(name, value))
		}
		runner, startErr := start(workers)
		if err = errors.Join(err, startErr); err != nil {
			return work.Runner{}, errors.Join(err, os.RemoveAll(dir))
		}
		return work.Runner{Run: runner.Run, Close: func() error {
			return errors.Join(withStderrIn(dir, runner.Close), checkWritten(dir, proof), os.RemoveAll(dir))
		}}, nil
	}
}

func withStderrIn(dir string, f func() error) error {
	file, err := os.Create(filepath.Join(dir, "stderr"))
	if err != nil {
		return err
	}
	defer func(stderr *os.File) { os.Stderr = stderr }(os.Stderr)
	os.Stderr = file
	return errors.Join(f(), file.Close())
}

func checkWritten(dir, proof string) error {
	files, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, file := range files {
		if text, err := os.ReadFile(filepath.Join(dir, file.Name())); err != nil || bytes.Contains(text, []byte(proof)) {
			return err
		}
	}
	return fmt.Errorf("the runtime did not write %q", proof)
}
