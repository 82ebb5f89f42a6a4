//go:build unix

package main

import (
	"errors"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"

	"golang.org/x/term"

	"github.com/spindle/spindle/cmd/spindle/internal/child"
)

// passingSignals are passed on, and do not end the job.
var passingSignals = []os.Signal{syscall.SIGUSR1, syscall.SIGUSR2, syscall.SIGTSTP, syscall.SIGCONT}

// pass returns whether the job is now suspended, as by Ctrl-Z.
func pass(children *child.Job, s os.Signal, suspended bool) bool {
	children.Signal(s)
	if s == syscall.SIGTSTP {
		_ = syscall.Kill(os.Getpid(), syscall.SIGSTOP) // a process may always signal itself
		return true
	}
	return suspended && s != syscall.SIGCONT
}

// inputForChild returns standard input, or a pipe that a terminal is copied to:
// only the foreground process group may read that.
func inputForChild() (*os.File, error) {
	if !term.IsTerminal(int(os.Stdin.Fd())) {
		return os.Stdin, nil
	}
	r, w, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	// In the background a read now fails, instead of stopping a job that may want no input.
	signal.Ignore(syscall.SIGTTIN)
	go func() {
		defer w.Close()
		for {
			if _, err := io.Copy(w, struct{ io.Reader }{os.Stdin}); !errors.Is(err, syscall.EIO) {
				return
			}
			time.Sleep(200 * time.Millisecond)
		}
	}()
	return r, nil
}
