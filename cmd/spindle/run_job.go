package main

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"slices"
	"strconv"
	"syscall"
	"time"

	"github.com/spindle/spindle/cmd/spindle/internal/child"
	"github.com/spindle/spindle/internal/launch"
	"github.com/spindle/spindle/internal/machine"
)

// stoppedPoll is how often a job that is ending looks whether all that is left of it is stopped.
const stoppedPoll = 500 * time.Millisecond

var endingSignals = []os.Signal{os.Interrupt, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT}

// A job is one use of run.
type job struct {
	runOptions
	command []string
	masks   [][]int // nil if the localities are not bound
	console *console

	children   *child.Job
	ends       chan end
	living     int
	rendezvous string
}

// An end is how a locality's process ended.
type end struct {
	rank int
	err  error
}

func (j *job) run() (err error) {
	defer func() { err = errors.Join(err, j.console.close()) }()
	signals := make(chan os.Signal, 8)
	for _, s := range slices.Concat(endingSignals, passingSignals) {
		if !signal.Ignored(s) { // as under nohup
			signal.Notify(signals, s)
		}
	}
	defer signal.Stop(signals)
	// A write to a closed pipe must fail, not end this process before the job.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)

	dir, err := os.MkdirTemp("", "spindle-run-")
	if err != nil {
		return fmt.Errorf("cannot make a directory for the rendezvous file: %w", err)
	}
	defer os.RemoveAll(dir)
	if dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	j.children, j.ends = child.NewJob(dir), make(chan end, j.localities)
	defer j.children.Close()

	j.rendezvous = filepath.Join(dir, "rendezvous")
	size := strconv.Itoa(j.localities)
	env := append(os.Environ(),
		launch.SizeVariable+"="+size,
		launch.LocalSizeVariable+"="+size,
		launch.JobVariable+"="+launch.NewJob(),
		launch.RendezvousVariable+"="+j.rendezvous)
	for rank := range j.localities {
		if err := j.start(rank, env); err != nil {
			for j.children.Signal(os.Kill); j.living > 0; j.living-- {
				<-j.ends
			}
			return cannotRun(j.command[0], err)
		}
	}
	return j.supervise(signals)
}

func (j *job) start(rank int, env []string) (err error) {
	cmd := exec.Command(j.command[0], j.command[1:]...)
	number, tag := strconv.Itoa(rank), ""
	cmd.Env = append(slices.Clip(env), launch.RankVariable+"="+number, launch.LocalRankVariable+"="+number)
	if j.tagOutput {
		tag = "[" + number + "] "
	}
	stdout, stderr, err := j.console.attach(tag)
	if err != nil {
		return err
	}
	defer stdout.Close()
	defer stderr.Close()
	cmd.Stdout, cmd.Stderr = stdout, stderr
	if rank == 0 {
		stdin, err := inputForChild()
		if err != nil {
			return err
		}
		cmd.Stdin = stdin
	}

	started := make(chan error)
	run := func(_ *machine.Thread, unbound error) {
		if unbound != nil {
			j.console.remark("locality %d may use every CPU: %v", rank, unbound)
		}
		if err := j.children.Run(cmd, func() { started <- nil }); cmd.Process == nil {
			started <- err
		} else {
			j.ends <- end{rank, err}
		}
	}
	if j.masks == nil {
		go run(nil, nil)
	} else {
		machine.Go(j.masks[rank], func(thread *machine.Thread, unbound error) bool { run(thread, unbound); return false }, func() {})
	}
	if err = <-started; err == nil {
		j.living++
	}
	return err
}

// supervise waits for every locality, and returns why the job failed. The loss of
// one other than 0 ends nothing once all have joined, since the program may survive it.
func (j *job) supervise(signals <-chan os.Signal) (failure error) {
	var deadline, poll <-chan time.Time
	var first *end
	var interrupted, killing, suspended bool
	kill := func() {
		killing = true
		j.children.Signal(os.Kill)
	}
	fail := func(err error) {
		if failure == nil {
			failure, deadline = err, time.After(j.grace)
		}
	}
	for j.living > 0 {
		select {
		case e := <-j.ends:
			if j.living--; first == nil {
				first = &e
				if err := launch.ReportExit(j.rendezvous, e.failure().Error()); err != nil {
					j.console.remark("cannot tell the others that locality %d has ended: %v", e.rank, err)
				}
			}
			if e.rank == 0 || e.err != nil {
				poll = cmp.Or(poll, time.Tick(stoppedPoll))
			}
			switch {
			case e.err == nil:
			case e.rank == 0:
				fail(e.failure())
			case failure == nil && !killing:
				j.console.remark("%v", e.failure())
			}
		case s := <-signals:
			switch {
			case !slices.Contains(endingSignals, s):
				suspended = pass(j.children, s, suspended)
			case interrupted:
				kill()
			default:
				interrupted = true
				fail(statusError{fmt.Errorf("stopped by a signal (%v)", s), 128 + int(s.(syscall.Signal))})
				j.children.Signal(s)
			}
		case <-deadline:
			j.console.remark("killing what is left of the job after --grace=%v", j.grace)
			kill()
		case <-poll:
			if !killing && !suspended && j.children.AllStopped() {
				j.console.remark("killing what is left of the job, since it is stopped")
				kill()
			}
		}
	}
	if failure == nil && launch.Abandoned(j.rendezvous) {
		return fmt.Errorf("%w before the job had started", first.failure())
	}
	return failure
}

func (e end) failure() error {
	if e.err == nil {
		return fmt.Errorf("locality %d exited with status 0", e.rank)
	}
	exit, ok := errors.AsType[*exec.ExitError](e.err)
	if !ok {
		return fmt.Errorf("locality %d: %w", e.rank, e.err)
	}
	if status, ok := exit.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return statusError{fmt.Errorf("locality %d was ended by a signal (%v)", e.rank, status.Signal()), 128 + int(status.Signal())}
	}
	return statusError{fmt.Errorf("locality %d exited with status %d", e.rank, exit.ExitCode()), exit.ExitCode()}
}
