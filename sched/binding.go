package sched

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"

	"github.com/spindle/spindle/internal/config"
	"github.com/spindle/spindle/internal/machine"
)

var saidUnpinned sync.Once

// placing is where a runtime's workers go. A runtime that has started by itself
// has the zero value: it is unpinned, and reads nothing of the machine.
type placing struct {
	plan    *machine.Plan
	cannot  error // why no worker can be pinned here, whatever the plan
	release func()
}

// place settles the number of workers and their CPUs.
func (c *setup) place() (err error) {
	if c.binder, err = config.ChooseBinder(c.Settings); err != nil {
		return err
	}
	p := &c.placing
	p.cannot = c.binder.Cannot
	request := machine.Request{
		Threads: c.Threads, Bind: c.Bind, BindTo: c.BindTo, Pools: c.poolRequests(),
		Procs: defaultWorkers(), ProcsGiven: os.Getenv("GOMAXPROCS") != "", Cooperate: c.binder.Cooperate,
	}
	if p.cannot == nil {
		p.plan, p.release, err = machine.Claim(request)
	} else {
		p.plan, err = machine.Make(request, machine.Host(), machine.Neighbours{})
	}
	if err == nil {
		c.Threads = p.plan.Workers
	}
	return c.blamePlacing(err)
}

// end leaves the CPUs to other runtimes.
func (p placing) end() {
	if p.release != nil {
		p.release()
	}
}

// unpinned returns why no worker is to be pinned, and whether that is by choice.
func (p placing) unpinned() (chosen bool, why error) {
	switch {
	case p.plan == nil:
		return true, machine.ErrNone
	case p.plan.Unpinned != nil:
		return true, p.plan.Unpinned
	}
	return errors.Is(p.cannot, config.ErrNoBinder), p.cannot
}

// startWorkers returns when each worker runs and knows whether it is pinned.
func (rt *Runtime) startWorkers() {
	plan := rt.config.placing.plan
	chosen, unpinned := rt.config.placing.unpinned()
	if unpinned == nil {
		rt.introduceNeighbours(plan.Circles())
	}
	var started sync.WaitGroup
	started.Add(len(rt.workers))
	for i, w := range rt.workers {
		if unpinned != nil {
			rt.threads.Go(func() { w.carry(nil, unpinned, started.Done) })
			continue
		}
		rt.threads.Add(1)
		carry := func(thread *machine.Thread, refused error) { w.carry(thread, refused, started.Done) }
		machine.Go(plan.Masks[i], carry, rt.threads.Done)
	}
	started.Wait()
	for _, w := range rt.workers {
		if w.thread == nil && !chosen && !rt.config.binder.Forced {
			saidUnpinned.Do(func() {
				fmt.Fprintf(os.Stderr, "spindle: running unpinned: %v (--bind=none asks for that, without this note)\n", w.unpinned)
			})
		}
	}
}

func (rt *Runtime) introduceNeighbours(circles [][]int) {
	for _, circle := range circles {
		group := make([]*worker, len(circle))
		for i, index := range circle {
			group[i] = rt.workers[index]
			group[i].near = append(group[i].near, group)
		}
	}
}

func (rt *Runtime) printBinding(out, notes io.Writer) error {
	lines, remarks := rt.config.placing.plan.ReportAll(func(pool, i int) ([]int, error) {
		w := rt.members[pool].workers[i]
		if w.thread == nil {
			return nil, w.unpinned
		}
		return w.thread.CPUs(), nil
	})
	_, err := io.WriteString(out, lines)
	for _, remark := range remarks {
		fmt.Fprintln(notes, "spindle:", remark)
	}
	return err
}
