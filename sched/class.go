package sched

import (
	"errors"
	"fmt"
	"slices"

	"github.com/spindle/spindle/internal/config"
	"github.com/spindle/spindle/internal/engine"
	"github.com/spindle/spindle/internal/engine/share"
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
	// waits in Spindle does not count; one that blocks on anything else does.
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

// checkClasses is called once the number of workers is settled.
func (c *setup) checkClasses() error {
	if len(c.Classes) > share.MaxClasses {
		return fmt.Errorf("there are %d classes beside the default one; the limit is %d", len(c.Classes)-1, share.MaxClasses-1)
	}
	for _, class := range c.Classes {
		if len(engine.WorkersOf(class, c.Threads)) > 0 {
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
