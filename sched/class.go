package sched

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spindle/spindle/internal/config"
	"github.com/spindle/spindle/internal/engine/share"
	"github.com/spindle/spindle/internal/engine/sleep"
	"github.com/spindle/spindle/internal/measure/reading"
	"github.com/spindle/spindle/internal/text"
)

// A Class is a kind of work, with rules for how it shares the workers with other
// kinds. Declare it with [Classes], and put work in it with [Task.In] or [WithClass].
// Tasks inherit their parent's class. All other work is of the class "default", which
// may be declared too.
//
// A worker changes class between tasks, at forks and between the steps of a loop. It
// never interrupts code that computes or blocks. docs/classes.md has the details.
type Class struct {
	Name string

	// Priority is from -100 to 100. A worker serves the highest that has work, but leaves
	// a twentieth of its time to lower ones.
	Priority int

	// Weight is from 1 to 10,000, and 0 stands for 1. Classes of equal priority that
	// have work divide each worker's time in the ratio of their weights.
	Weight int

	// MaxConcurrent is the most tasks that run at once, or 0 for no cap. A task that
	// waits in Spindle does not count; one that blocks its worker does.
	MaxConcurrent int

	// Workers lists the workers that may run the tasks, by their numbers from 0. Nil is
	// all. Those in Exclude may not. A number that the runtime lacks is passed over.
	Workers, Exclude []int

	// SameWorker makes a task that has waited go on where it started, and so on the
	// same thread if that worker is pinned.
	SameWorker bool
}

// Classes declares up to 63 classes of tasks. A configuration file may adjust each.
// A class that no worker may run is an error.
func Classes(classes ...Class) Option {
	return option(func(c *setup) error {
		for _, class := range classes {
			declared := class.setting()
			err := declared.Check()
			switch {
			case class.Name == "":
				err = errors.New("it needs a name")
			case slices.ContainsFunc(c.Classes, func(other config.Class) bool { return other.Name == class.Name }):
				err = errors.New("it is declared twice")
			}
			if err != nil {
				return inOption("Classes", fmt.Errorf("class %s: %w", text.Quote(class.Name), err))
			}
			c.Classes = append(c.Classes, declared)
		}
		return nil
	})
}

func (c Class) setting() config.Class {
	return config.Class{
		Name: c.Name, Priority: given(c.Priority), Weight: given(c.Weight), MaxConcurrent: given(c.MaxConcurrent),
		Workers: slices.Clone(c.Workers), Exclude: slices.Clone(c.Exclude), SameWorker: given(c.SameWorker),
	}
}

func given[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}

func valueOf[T any](setting *T) (value T) {
	if setting != nil {
		value = *setting
	}
	return value
}

// In returns a handle on the same Run whose tasks, and all that they spawn, are of a
// [Class]. It panics if the runtime has no such class.
func (t *Task) In(class string) *Task {
	s := t.scope()
	c, err := s.rt.classNamed(class)
	if err != nil {
		panic(err)
	}
	return &Task{label: s.labelOf(tags{t.label.name, c}), ctx: t.ctx}
}

type classKey struct{}

// WithClass returns a context whose Runs, loops and submitted tasks are of a [Class].
// They fail if their runtime has no such class. Without it they take the class of the
// task that starts them.
func WithClass(ctx context.Context, class string) context.Context {
	return context.WithValue(ctx, classKey{}, class)
}

func (rt *Runtime) classNamed(name string) (*class, error) {
	if c := rt.findClass(name); c != nil {
		return c, nil
	}
	names := make([]string, len(rt.classes))
	for i, c := range rt.classes {
		names[i] = text.Quote(c.name)
	}
	return nil, fmt.Errorf("sched: there is no class %s; the nearest is %s (the option Classes declares them: %s)",
		text.Quote(name), text.Nearest(name, names), strings.Join(names, ", "))
}

func (rt *Runtime) findClass(name string) *class {
	if i := slices.IndexFunc(rt.classes, func(c *class) bool { return c.name == name }); i >= 0 {
		return rt.classes[i]
	}
	return nil
}

// checkClasses is called once the number of workers is settled.
func (c *setup) checkClasses() error {
	if len(c.Classes) > share.MaxClasses {
		return fmt.Errorf("there are %d classes beside the default one; the limit is %d", len(c.Classes)-1, share.MaxClasses-1)
	}
	for _, class := range c.Classes {
		if len(workersOf(class, c.Threads)) > 0 {
			continue
		}
		allowed := "all"
		if class.Workers != nil {
			allowed = fmt.Sprint(class.Workers)
		}
		err := fmt.Errorf("no worker may run class %s: of workers 0 to %d it allows %s and excludes %v",
			text.Quote(class.Name), c.Threads-1, allowed, class.Exclude)
		if class.Where != "" {
			err = fmt.Errorf("%s: %w", class.Where, err)
		}
		return err
	}
	return nil
}

// withDefault returns the classes, with the default one first.
func withDefault(declared []config.Class) []config.Class {
	all := []config.Class{{Name: reading.DefaultClass}}
	for _, class := range declared {
		if class.Name == reading.DefaultClass {
			all[0] = class
		} else {
			all = append(all, class)
		}
	}
	return all
}

func workersOf(class config.Class, count int) (allowed []int) {
	for w := range count {
		if (class.Workers == nil || slices.Contains(class.Workers, w)) && !slices.Contains(class.Exclude, w) {
			allowed = append(allowed, w)
		}
	}
	return allowed
}

// makeClasses is called before the workers start. A runtime without classes has the
// default one alone, and its workers never leave it.
func (rt *Runtime) makeClasses() {
	declared := withDefault(rt.config.Classes)
	rt.classed = len(rt.config.Classes) > 0
	var priorities, weights []int
	for i, d := range declared {
		c := &class{rt: rt, name: d.Name, number: i, cap: int64(valueOf(d.MaxConcurrent))}
		if allowed := workersOf(d, len(rt.workers)); len(allowed) < len(rt.workers) {
			c.confinedTo = map[sleep.Sleeper]bool{}
			for _, w := range allowed {
				c.confinedTo[rt.workers[w].sleeper] = true
			}
		}
		if valueOf(d.SameWorker) {
			c.homes = make([]resumable, len(rt.workers))
		}
		rt.confines = rt.confines || c.restricted()
		rt.classes = append(rt.classes, c)
		priorities, weights = append(priorities, valueOf(d.Priority)), append(weights, cmp.Or(valueOf(d.Weight), 1))
	}
	rt.ranks = share.Rank(priorities, weights)
	for _, w := range rt.workers {
		w.initTurns()
	}
}
