package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os/exec"
)

// The exit statuses. A signal gives 128 plus its number, as in a shell.
const (
	statusFailed = 1
	statusUsage  = 2

	// Those that a shell and timeout(1) have for the same cases.
	statusTimeout       = 124
	statusNotExecutable = 126
	statusNotFound      = 127
)

// A statusError is an error that chooses the exit status.
type statusError struct {
	error
	status int
}

func (e statusError) Unwrap() error { return e.error }

func usageError(format string, args ...any) error {
	return statusError{fmt.Errorf(format, args...), statusUsage}
}

// cannotRun words the error of a program that did not start.
func cannotRun(program string, err error) error {
	status := statusNotExecutable
	if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
		status = statusNotFound
	}
	if lookup, ok := errors.AsType[*exec.Error](err); ok {
		if err = lookup.Err; sameFile(program, "./"+program) {
			err = fmt.Errorf("%w; for the one in this directory, write ./%s", err, program)
		}
	}
	return statusError{fmt.Errorf("cannot run %q: %w", program, withoutPath(err)), status}
}
