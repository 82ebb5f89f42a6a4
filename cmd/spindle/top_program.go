package main

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spindle/spindle/cmd/spindle/internal/child"
	"github.com/spindle/spindle/cmd/spindle/internal/top"
)

// heldOutput is how much of a program's output is kept while the view has the screen.
const heldOutput = 1 << 20

// runProgram shows a program until it ends, and then its output and a frame for its whole run.
func (v topView) runProgram(signalled context.Context, hurry <-chan struct{}, args []string, stderr io.Writer) error {
	dir, err := os.MkdirTemp("", "spindle-top-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	log := &top.Log{Path: filepath.Join(dir, "counters.json"), Private: true}
	if err := os.WriteFile(log.Path, nil, 0o600); err != nil {
		return err
	}

	var held outputTail
	program := exec.Command(args[0], args[1:]...)
	program.Env, program.Stdout, program.Stderr = logEnvironment(os.Environ(), top.Patterns(), v.interval, log.Path), v.out, stderr
	if !isTerminalStream(os.Stdin) { // a terminal's keys are the view's
		program.Stdin = os.Stdin
	}
	if !v.plain {
		if program.Stdout = &held; isTerminalStream(stderr) {
			program.Stderr = &held
		}
	}

	wanted, dismiss := context.WithCancel(signalled)
	defer dismiss()
	running, ended := context.WithCancel(signalled)
	outcome := make(chan error, 1)
	go func() {
		defer ended()
		outcome <- child.Run(wanted, program, hurry)
	}()
	state := top.State{Title: strings.Join(args, " ")}
	states := top.Watch(running, log, v.interval, state)
	viewErr := v.show(signalled, states)
	dismiss()
	programErr := <-outcome
	for range states { // until the log is free
		continue
	}

	held.replay(v.out, stderr)
	if state.Interval = log.Whole(); state.Interval != nil && signalled.Err() == nil && v.frames == 0 {
		state.Title += "  (the whole run)"
		_, err = io.WriteString(v.out, top.Plain(state))
	}
	switch {
	case signalled.Err() != nil:
		return context.Cause(signalled)
	case errors.Is(viewErr, top.ErrQuit):
		return err
	case viewErr != nil:
		return viewErr
	case programErr == nil && state.Interval == nil:
		return fmt.Errorf("%q printed no counters; it must use sched.Main, RegisterFlags or New, and have no --print-counter flags", args[0])
	}
	return cmp.Or(programStatus(args[0], programErr), err)
}

// programStatus passes the program's exit status on, as a shell would.
func programStatus(name string, err error) error {
	if err == nil {
		return nil
	}
	exit, exited := errors.AsType[*exec.ExitError](err)
	if !exited {
		return cannotRun(name, err)
	}
	status := exit.ExitCode()
	if wait, ok := exit.Sys().(syscall.WaitStatus); ok && wait.Signaled() {
		status = 128 + int(wait.Signal())
	}
	return statusError{fmt.Errorf("%q ended with %w", name, err), status}
}

// An outputTail keeps the end of what is written to it.
type outputTail struct {
	text    []byte
	written int64
}

func (t *outputTail) Write(p []byte) (int, error) {
	t.text, t.written = append(t.text, p...), t.written+int64(len(p))
	t.text = t.text[max(len(t.text)-heldOutput, 0):]
	return len(p), nil
}

func (t *outputTail) replay(to, notes io.Writer) {
	if dropped := t.written - int64(len(t.text)); dropped > 0 {
		fmt.Fprintf(notes, "spindle: the program's first %d bytes of output were dropped; --plain passes all of it on\n", dropped)
	}
	if len(t.text) > 0 {
		fmt.Fprintln(to, strings.TrimSuffix(string(t.text), "\n"))
	}
}
