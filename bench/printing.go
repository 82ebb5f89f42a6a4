package main

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"time"

	"github.com/spindle/spindle/bench/internal/work"
)

const (
	printInterval = 10 * time.Millisecond

	// oncePerSample begins a line that each print of everything has exactly once.
	oncePerSample = "/runtime{locality#0/total}/uptime,"
)

// printing has the runtime print every counter to a file, as a user would ask through the environment.
// It adds the Printed reading, since a printer that starves would look cheap.
func printing(start work.Starter) work.Starter {
	return func(workers int) (work.Runner, error) {
		dir, err := os.MkdirTemp("", "spindle-bench")
		if err != nil {
			return work.Runner{}, err
		}
		path := filepath.Join(dir, "counters")
		err = errors.Join(
			os.Setenv("SPINDLE_PRINT_COUNTER", "/*"),
			os.Setenv("SPINDLE_PRINT_COUNTER_INTERVAL", printInterval.String()),
			os.Setenv("SPINDLE_PRINT_COUNTER_DESTINATION", path),
		)
		runner, startErr := start(workers)
		if err = errors.Join(err, startErr); err != nil {
			return work.Runner{}, errors.Join(err, os.RemoveAll(dir))
		}
		return work.Runner{
			Run:   countingPrints(path, runner.Run),
			Close: func() error { return errors.Join(runner.Close(), checkPrinted(path), os.RemoveAll(dir)) },
		}, nil
	}
}

func countingPrints(path string, run work.Run) work.Run {
	return func(job work.Job, m *work.Meter) (work.Answer, error) {
		var before, after os.FileInfo
		answer, err := run(job, &work.Meter{Time: func(part func() error) error {
			return m.Time(func() error {
				var beforeErr, afterErr error
				before, beforeErr = os.Stat(path)
				err := part()
				after, afterErr = os.Stat(path)
				return errors.Join(beforeErr, err, afterErr)
			})
		}})
		if err != nil {
			return answer, err
		}
		text, err := os.ReadFile(path)
		if err != nil {
			return answer, err
		}
		m.Printed = bytes.Count(text[before.Size():after.Size()], []byte(oncePerSample))
		return answer, nil
	}
}

// checkPrinted holds for the shortest job too, since Close prints once more.
func checkPrinted(path string) error {
	text, err := os.ReadFile(path)
	if err == nil && !bytes.Contains(text, []byte(oncePerSample)) {
		return errors.New("the runtime printed no counters")
	}
	return err
}

// printedShare is the number of prints over the number that fell due.
func (r *row) printedShare() float64 {
	return median(r.values(func(s sample) float64 { return float64(s.Printed) * float64(printInterval) / float64(s.Run.Wall) }))
}
