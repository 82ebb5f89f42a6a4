package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spindle/spindle/bench/internal/work"
)

// The variables that change what a child does.
const (
	ownWorkersVariable = "SPINDLE_BENCH_OWN_WORKERS" // Spindle decides their number; the argument is only the most
	neighbourVariable  = "SPINDLE_BENCH_NEIGHBOUR"   // it takes no sample, but calls keepBusy
)

// startNeighbour returns once a copy of the row's program has warmed up. That repeats the
// job until stop, which fails if the copy has.
func startNeighbour(ctx context.Context, r *row, timeout time.Duration) (stop func() error, err error) {
	ctx, cancel := context.WithTimeout(ctx, 2*timeout)
	defer func() {
		if err != nil {
			cancel()
			err = fmt.Errorf("the second copy: %w", err)
		}
	}()
	child, err := childFor(ctx, r.command, r.Workers, &r.of.benchCase, append(r.environment(), neighbourVariable+"=1"))
	if err != nil {
		return nil, err
	}
	lifeline, noInput := child.StdinPipe()
	ready, noOutput := child.StdoutPipe()
	if err := errors.Join(noInput, noOutput, child.Start()); err != nil {
		return nil, err
	}
	if _, err := ready.Read(make([]byte, 1)); err != nil {
		return nil, errors.Join(child.Wait(), err)
	}
	return func() error {
		defer cancel()
		if err := errors.Join(lifeline.Close(), child.Wait()); err != nil {
			return fmt.Errorf("the second copy: %w", err)
		}
		return nil
	}, nil
}

// keepBusy repeats the job until standard input ends, and so never outlives the benchmark.
func keepBusy(runner work.Runner, warmUp, job work.Job, ready io.Writer) error {
	ended := make(chan error, 2)
	go func() {
		_, err := runner.Run(warmUp, work.Untimed())
		if err == nil {
			_, err = io.WriteString(ready, "\n")
		}
		for err == nil {
			_, err = runner.Run(job, work.Untimed())
		}
		ended <- err
	}()
	go func() {
		_, err := io.Copy(io.Discard, os.Stdin)
		ended <- err
	}()
	return <-ended
}
