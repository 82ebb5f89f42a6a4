package sched

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"

	"github.com/spindle/spindle/internal/config"
	"github.com/spindle/spindle/internal/engine"
	"github.com/spindle/spindle/internal/machine"
)

var saidUnpinned sync.Once

// placing is where a runtime's workers go.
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
		Procs: engine.DefaultWorkers(), ProcsGiven: os.Getenv("GOMAXPROCS") != "", Cooperate: c.binder.Cooperate,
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
	if p.plan.Unpinned != nil {
		return true, p.plan.Unpinned
	}
	return errors.Is(p.cannot, config.ErrNoBinder), p.cannot
}

func (c *setup) describePlacing(pool *engine.PoolConfig) {
	plan := c.placing.plan
	pool.Tight = plan.Tight
	if _, pool.Unpinned = c.placing.unpinned(); pool.Unpinned != nil {
		return
	}
	pool.Masks, pool.Circles = plan.Masks, plan.Circles()
	pool.Leased = cmp.Or(Binding(c.Bind), BindAuto) == BindAuto && c.BindTo == "" && !c.binder.Forced
	if c.PrintBind {
		pool.TellPin = func(change string) { fmt.Fprintln(os.Stderr, "spindle:", change) }
	}
}

// checkPinned returns an error if a forced binder has passed its probe and then failed. Of any
// other failure to pin it tells once.
func (rt *Runtime) checkPinned() error {
	chosen, _ := rt.config.placing.unpinned()
	for w := 0; w < rt.Workers() && !chosen; w++ {
		switch why := rt.pool.Refusal(w); {
		case why == nil:
		case rt.config.binder.Forced:
			return rt.config.BlameBinder(why)
		default:
			saidUnpinned.Do(func() {
				fmt.Fprintf(os.Stderr, "spindle: running unpinned: %v (--bind=none asks for that, without this note)\n", why)
			})
		}
	}
	return nil
}

func (rt *Runtime) printBinding(out, notes io.Writer) error {
	lines, remarks := rt.config.placing.plan.ReportAll(func(pool, i int) ([]int, error) { return rt.pools[pool].pool.Binding(i) })
	_, err := io.WriteString(out, lines)
	if slices.ContainsFunc(rt.pools, func(p *Runtime) bool { return p.pool.Leased() }) && engine.PinHazard() == nil {
		remarks = append(remarks, "workers take these CPUs while that pays, and each change is told here (--bind=balanced keeps them pinned)")
	}
	for _, remark := range remarks {
		fmt.Fprintln(notes, "spindle:", remark)
	}
	return err
}
