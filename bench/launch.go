package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"strings"
	"time"
)

// command returns the program and first arguments that measure the contender.
func (c *contender) command() ([]string, error) {
	if c.program != "" {
		path, err := nativeProgram(c.program)
		return []string{path, c.name}, err
	}
	if c.remote {
		command, err := remoteCommand()
		return append(slices.Clip(command), c.name), err
	}
	if c.untimed {
		path, err := untimedProgram()
		return []string{path, childCommand, c.name}, err
	}
	self, err := os.Executable()
	return []string{self, childCommand, c.name}, err
}

// childFor prepares the process for a case, with some more variables.
func childFor(ctx context.Context, command []string, workers int, c *benchCase, env []string) (*exec.Cmd, error) {
	warmUp, err := json.Marshal(c.WarmUp)
	if err != nil {
		return nil, err
	}
	job, err := json.Marshal(c.Job)
	if err != nil {
		return nil, err
	}
	child := exec.CommandContext(ctx, command[0], command[1:]...)
	child.Args = append(child.Args, strconv.Itoa(workers), string(warmUp), string(job))
	child.Env = append(append(os.Environ(), "GOMAXPROCS="+strconv.Itoa(workers)), env...)
	if i := slices.Index(child.Args, processesMark); i >= 0 {
		child.Args[i], child.Env = strconv.Itoa(workers), append(child.Env, "GOMAXPROCS=", "SPINDLE_THREADS=1")
	}
	return child, nil
}

// launch takes one sample in a child process. Its errors are one line long.
func launch(ctx context.Context, command []string, workers int, c *benchCase, timeout time.Duration, env []string) (sample, error) {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	child, err := childFor(ctx, command, workers, c, env)
	if err != nil {
		return sample{}, err
	}
	var stderr bytes.Buffer
	child.Stderr = &stderr

	out, err := child.Output()
	if err != nil {
		if errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return sample{}, fmt.Errorf("timed out after %v", timeout)
		}
		firstLine, _, _ := strings.Cut(strings.TrimSpace(stderr.String()), "\n")
		return sample{}, fmt.Errorf("%w: %.200q", err, firstLine)
	}
	var s sample
	if err := json.Unmarshal(out, &s); err != nil {
		return sample{}, fmt.Errorf("unreadable output %.200q: %w", out, err)
	}
	return s, nil
}
