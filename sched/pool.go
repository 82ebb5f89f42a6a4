package sched

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"reflect"
	"slices"
	"strings"

	"github.com/spindle/spindle/internal/config"
	"github.com/spindle/spindle/internal/machine"
	"github.com/spindle/spindle/internal/measure/timeline"
	"github.com/spindle/spindle/internal/snapshot"
	"github.com/spindle/spindle/internal/text"
)

// Pool declares a named pool: further workers, on CPUs that the runtime's other workers
// keep off. [Runtime.Pool] returns it. It has one worker unless an option says otherwise,
// and a configuration file may adjust it. docs/placement.md has the rules.
//
// The options may be [Workers], [Bind], [Idle], [Classes], [MaxPending], [OnFailure], and
// [Setting] for threads, bind, bind-to and idle. The name has up to 64 ASCII letters,
// digits, - and _.
func Pool(name string, opts ...Option) Option {
	return option(func(c *setup) error {
		switch err := machine.CheckPoolName(name); {
		case err != nil:
			return inOption("Pool", err)
		case slices.ContainsFunc(c.Pools, func(p config.Pool) bool { return p.Name == name }):
			return inOption("Pool", fmt.Errorf("pool %s is declared twice", name))
		case len(c.Pools) == machine.MaxPools:
			return inOption("Pool", fmt.Errorf("pool %s is one too many; the limit is %d", name, machine.MaxPools))
		}
		var own setup
		if err := own.apply(opts); err != nil {
			return fmt.Errorf("%w (in pool %s)", err, name)
		}
		if stray := own.notForPools(); stray != "" {
			return inOption("Pool", fmt.Errorf("pool %s is given %s, which only the whole runtime can have", name, stray))
		}
		if err := c.liftClasses(&own, name); err != nil {
			return inOption("Pool", err)
		}
		c.Pools = append(c.Pools, config.Pool{Name: name, Threads: own.Threads, Bind: own.Bind, BindTo: own.BindTo, Idle: own.Idle})
		c.pools = append(c.pools, own)
		return nil
	})
}

// liftClasses lists a pool's classes with the runtime's, where the file can adjust them.
// The pool keeps its default class, since the file's table of that name is the runtime's.
func (c *setup) liftClasses(pool *setup, name string) error {
	if len(pool.Classes) == 0 {
		return nil
	}
	for _, class := range pool.Classes[1:] {
		if slices.ContainsFunc(c.Classes, func(other config.Class) bool { return other.Name == class.Name }) {
			return fmt.Errorf("class %s of pool %s is declared twice", text.Quote(class.Name), name)
		}
		class.Pool = name
		c.Classes = append(c.Classes, class)
	}
	pool.Classes = pool.Classes[:1]
	return nil
}

// returnClasses undoes liftClasses.
func (c *setup) returnClasses() {
	all := c.Classes
	c.Classes = nil
	for _, class := range all {
		owner := c
		if i := slices.IndexFunc(c.Pools, func(p config.Pool) bool { return p.Name == class.Pool }); i >= 0 {
			owner = &c.pools[i]
		}
		owner.Classes = append(owner.Classes, class)
	}
}

// notForPools names a setting of c's that a pool cannot have. It goes through all
// fields, so that a new one cannot be given and then ignored.
func (c *setup) notForPools() string {
	for name := range c.Values {
		return name
	}
	for field, value := range reflect.ValueOf(c.Settings).Fields() {
		if field.IsExported() && !value.IsZero() && !slices.Contains([]string{"Threads", "Bind", "BindTo", "Idle", "Classes"}, field.Name) {
			return field.Name
		}
	}
	return ""
}

// Pool returns a pool that the option [Pool] has declared, or the runtime itself for
// "default". Give it work as any runtime: by [Runtime.Run], [Runtime.Apply] or
// [WithRuntime]. What its tasks spawn stays in the pool.
//
// A pool cannot be closed by itself. Its Snapshot and Waits are those of the whole runtime.
func (rt *Runtime) Pool(name string) (*Runtime, error) {
	rt.mustExist()
	names := []string{machine.DefaultPool}
	for _, pool := range rt.pools[0].config.Pools {
		names = append(names, pool.Name)
	}
	if i := slices.Index(names, name); i >= 0 {
		return rt.pools[i], nil
	}
	return nil, fmt.Errorf("sched: %w", text.NoSuch("pool", name, names))
}

func (c *setup) poolRequests() (pools []machine.Pool) {
	for _, p := range c.Pools {
		if p.Bind == "" && c.Bind == string(BindNone) { // the way out of pinning, for the whole program
			p.Bind = c.Bind
		}
		pools = append(pools, machine.Pool{Name: p.Name, Threads: p.Threads, Bind: p.Bind, BindTo: p.BindTo})
	}
	return pools
}

// blamePlacing names the flag or the line behind a failure to place the workers.
func (c *setup) blamePlacing(err error) error {
	if of, ok := errors.AsType[*machine.PoolError](err); ok && of.Pool != machine.DefaultPool {
		return c.Blame(config.GroupKey("pool", of.Pool, "bind"), err)
	}
	return c.Blame("bind", err)
}

// preparePools completes the config of each named pool, once all have been placed.
func (c *setup) preparePools() (err error) {
	for i, pool := range c.Pools {
		own, plan := &c.pools[i], c.placing.plan.Pools[i]
		own.Threads, own.Idle = plan.Workers, cmp.Or(pool.Idle, c.Idle)
		own.PrintBind, own.Bind, own.BindTo = c.PrintBind, pool.Bind, pool.BindTo
		own.placing, own.binder, own.IdleSpin = placing{plan: plan, cannot: c.placing.cannot}, c.binder, c.IdleSpin
		if own.onFailure == nil {
			own.onFailure = c.onFailure
		}
		if err = own.checkClasses(); err == nil && c.Timeline != "" {
			extension := filepath.Ext(c.Timeline)
			own.timeline, err = timeline.Open(strings.TrimSuffix(c.Timeline, extension)+"."+pool.Name+extension, snapshot.Locality(), own.Threads)
		}
		if err != nil {
			return &machine.PoolError{Pool: pool.Name, Err: err}
		}
	}
	return nil
}

// addPoolOutcomes tells --print-config what the pools have got by default.
func (c *setup) addPoolOutcomes(outcomes map[string]config.Outcome) {
	for i, pool := range c.poolRequests() {
		plan, key := c.placing.plan.Pools[i], func(name string) string { return config.GroupKey("pool", pool.Name, name) }
		bind := config.Outcome{Default: pool.Bind}
		if plan.Unpinned != nil && pool.Bind != string(BindNone) {
			bind.Reason = "unpinned, since " + plan.Unpinned.Error()
		}
		outcomes[key("threads")], outcomes[key("bind")] = config.Outcome{Default: fmt.Sprint(plan.Workers)}, bind
		outcomes[key("idle")] = config.Outcome{Default: c.Idle}
	}
}
