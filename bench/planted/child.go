package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/spindle/spindle/bench/internal/quota"
	"github.com/spindle/spindle/counters/explain"
	"github.com/spindle/spindle/sched"
)

const (
	roleVariable = "PLANTED_ROLE"
	patience     = 2 * time.Minute
)

// A role is what a child does. With no program, it is a neighbour.
type role struct {
	Set, Program string
	Strength     strength
	Workers      int
	Unpinned     bool
}

// play is the child. It says that it is ready. A program then starts when
// standard input ends, and a neighbour stops, so none outlives the suite.
func play(encoded string) {
	var r role
	check(json.Unmarshal([]byte(encoded), &r))
	compute(us) // calibrates
	awaitParent := func() {
		fmt.Println()
		_, err := io.Copy(io.Discard, os.Stdin)
		check(err)
	}
	options := []sched.Option{sched.Workers(r.Workers)}
	if r.Unpinned {
		options = append(options, sched.Bind(sched.BindNone))
	}
	if r.Program == "" {
		rt, err := sched.New(options...)
		check(err)
		for range r.Workers {
			check(rt.Apply(func(*sched.Task) { compute(patience) }))
		}
		awaitParent()
		return
	}
	p := sets[r.Set][slices.IndexFunc(sets[r.Set], func(p program) bool { return p.name == r.Program })]
	awaitParent()
	for _, sample := range measure(context.Background(), func(t *sched.Task) { p.root(t, r.Strength) }, options...).Samples {
		if sample.Histogram == nil {
			fmt.Println(sample)
		}
	}
}

func measure(ctx context.Context, root func(*sched.Task), options ...sched.Option) explain.Input {
	rt, err := sched.New(options...)
	check(err)
	check(rt.Run(ctx, func(t *sched.Task) error { root(t); return nil }))
	check(rt.Close())
	return explain.FromSnapshot(rt.Snapshot())
}

type child struct {
	*exec.Cmd
	in  io.Closer
	out io.Reader
}

// start returns when the child is ready. The caller must finish it.
func start(ctx context.Context, r role, maxProcs int) (*child, error) {
	self, err := os.Executable()
	encoded, unencodable := json.Marshal(r)
	c := &child{Cmd: exec.CommandContext(ctx, self)}
	c.Env = slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "SPINDLE_") })
	c.Env, c.Stderr = append(c.Env, roleVariable+"="+string(encoded), fmt.Sprint("GOMAXPROCS=", maxProcs), "GOGC=100"), os.Stderr
	var noIn, noOut error
	c.in, noIn = c.StdinPipe()
	c.out, noOut = c.StdoutPipe()
	if err := errors.Join(err, unencodable, noIn, noOut); err != nil {
		return nil, err
	}
	if err := c.Start(); err != nil {
		return nil, err
	}
	if _, err := c.out.Read(make([]byte, 1)); err != nil {
		return nil, errors.Join(err, c.finish(io.Discard))
	}
	return c, nil
}

func (c *child) finish(output io.Writer) error {
	closed := c.in.Close()
	_, copied := io.Copy(output, c.out)
	return errors.Join(closed, copied, c.Wait())
}

// record returns the log of one trial. Interference shows only beside a run on one worker.
func record(ctx context.Context, set string, p program, s strength) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var on stage
	if p.stage != nil {
		on = p.stage(s)
	}
	counts := []int{cmp.Or(on.workers, 2)}
	if p.planted == explain.Interference || p.planted == healthy {
		counts = append(counts, 1) // a healthy program must survive the comparison too
	}
	var log bytes.Buffer
	for _, workers := range counts {
		if err := on.perform(ctx, role{set, p.name, s, workers, on.unpinned}, &log); err != nil {
			return nil, err
		}
	}
	return log.Bytes(), nil
}

func (on stage) perform(ctx context.Context, r role, log io.Writer) (err error) {
	var group quota.Group
	if on.quota > 0 {
		if group, err = quota.New(on.quota); err != nil {
			return err
		}
		defer func() { err = errors.Join(err, group.Remove()) }()
	}
	c, err := start(ctx, r, cmp.Or(on.maxProcs, 2))
	if err != nil {
		return err
	}
	var neighbours []*child
	for _, workers := range on.neighbours {
		neighbour, failed := start(ctx, role{Workers: workers}, workers+1)
		if err = errors.Join(err, failed); failed == nil {
			neighbours = append(neighbours, neighbour)
		}
	}
	if group != "" {
		err = errors.Join(err, group.Add(c.Process.Pid))
	}
	err = errors.Join(err, c.finish(log))
	for _, neighbour := range neighbours {
		err = errors.Join(err, neighbour.finish(io.Discard))
	}
	return err
}
