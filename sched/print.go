package sched

import (
	"errors"
	"fmt"
	"os"
	"sync"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/counters/explain"
	"github.com/spindle/spindle/internal/report"
	"github.com/spindle/spindle/internal/snapshot"
)

// PrintCounters prints the counters that the flags or the environment ask for, now,
// under a caption such as "after the sort". Those that reset then cover the time
// since the print before. It does nothing if none were asked for.
//
// It returns once they are written, or the destination has failed or has taken
// nothing for five seconds. After Close, the error is [ErrClosed].
func (rt *Runtime) PrintCounters(caption string) error {
	rt.mustExist()
	switch err := rt.printer.Print(caption); {
	case errors.Is(err, report.ErrStopped):
		return ErrClosed
	case err != nil:
		return fmt.Errorf("sched: %w", err)
	}
	return nil
}

// prepareReports prints what is due at start, and starts the printer.
func (rt *Runtime) prepareReports() (err error) {
	for _, pool := range rt.pools {
		if err := pool.checkPinned(); err != nil {
			return err
		}
	}
	plan, source := rt.config.Print.Within(rt.config.job, rt.Snapshot)
	if err := plan.Check(sync.OnceValue(source)); err != nil {
		// The environment reaches every runtime, and may mean another one.
		if rt.engine.IsFirst() || plan.Check(counters.Read) != nil {
			return err
		}
		plan = report.Plan{}
	}
	if rt.config.PrintBind {
		if err := rt.printBinding(os.Stdout, os.Stderr); err != nil {
			return err
		}
	}
	rt.printer, err = report.Start(plan, source)
	return err
}

// report prints the last counters and the explanation, once. It tells its error on standard error too.
func (rt *Runtime) report() (err error) {
	rt.reported.Do(func() {
		var last, process *counters.Snapshot
		if rt.printer != nil {
			snapshot.Refresh() // after a signal the runtime may still be open
		}
		if rt.config.job != nil {
			rt.config.job.Finish(rt.config.Explain || rt.config.Print.Gathered())
		}
		switch { // before a slow destination can add idle time
		case !rt.config.Explain:
		case rt.config.job == nil:
			if last = rt.Snapshot(); rt.config.abort != nil { // under Main, the runtime is the program
				process = counters.Read()
			}
		case snapshot.Locality() == 0:
			last = rt.config.job.Sample()
		}
		err = rt.printer.Stop()
		for _, pool := range rt.pools {
			err = errors.Join(err, pool.saveTimeline())
		}
		if last != nil {
			in := explain.FromSnapshot(last)
			if process != nil {
				in = explain.FromProcess(last, process)
			}
			rt.config.Print.TellBeside(explain.Runs(in).String())
		}
	})
	return err
}

// saveTimeline writes the timeline, if one was asked for. It tells its error on
// standard error too.
func (rt *Runtime) saveTimeline() error {
	if rt.config.timeline == nil {
		return nil
	}
	rt.Snapshot() // records the time of the tasks that a signal has left running
	notes, err := rt.config.timeline.Save()
	for _, note := range notes {
		report.Tell("spindle: timeline: " + note)
	}
	if err != nil {
		report.Tell("spindle: " + err.Error())
	}
	return err
}
