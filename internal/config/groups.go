package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spindle/spindle/internal/machine"
	"github.com/spindle/spindle/internal/text"
)

// The ranges of a class's keys.
const (
	MinPriority = -100
	MaxPriority = 100
	MinWeight   = 1
	MaxWeight   = 10000
)

// A Class is a class of tasks. The program's code declares it, and a [class.NAME]
// table adjusts it key by key. What was not given is nil.
type Class struct {
	Name                            string
	Priority, Weight, MaxConcurrent *int // a MaxConcurrent of 0 is no cap
	Workers, Exclude                []int
	Pool                            string // the named pool that declares it, or ""
	SameWorker                      *bool
	Where                           string // the table's file:line, for messages; "" if there is none
}

// Check returns an error if a value is out of range.
func (c Class) Check() error {
	switch {
	case c.Priority != nil && (*c.Priority < MinPriority || *c.Priority > MaxPriority):
		return fmt.Errorf("the priority is %d; give %d to %d", *c.Priority, MinPriority, MaxPriority)
	case c.Weight != nil && (*c.Weight < MinWeight || *c.Weight > MaxWeight):
		return fmt.Errorf("the weight is %d; give %d to %d", *c.Weight, MinWeight, MaxWeight)
	case c.MaxConcurrent != nil && *c.MaxConcurrent < 0:
		return fmt.Errorf("the cap is %d; give 1 or more, or 0 for none", *c.MaxConcurrent)
	}
	for _, w := range slices.Concat(c.Workers, c.Exclude) {
		if w < 0 || w >= MaxWorkers {
			return fmt.Errorf("there is no worker %d; they are numbered from 0 to at most %d", w, MaxWorkers-1)
		}
	}
	return nil
}

// A Pool is a named set of workers. The program's code declares it, and a [pool.NAME]
// table adjusts it key by key. What was not given is zero.
type Pool struct {
	Name               string
	Threads            int // as in Settings
	Bind, BindTo, Idle string
	Where              string // the table's file:line, for messages; "" if there is none
}

// GroupKey names a key of a class or a pool for [Settings.Blame], as in
// GroupKey("pool", "io", "bind").
func GroupKey(kind, name, key string) string { return dotted(kind, name, key) }

// A group is a [class.NAME] or [pool.NAME] table, bound to what the code has declared.
type group struct {
	kind, name string
	where      *string
	keys       keys
}

func (s *Settings) groups() (groups []group) {
	for i := range s.Classes {
		c := &s.Classes[i]
		number := func(name, usual string, at **int) key {
			return key{name: name, kind: Number, usual: usual, field: optional(at, parseInt)}
		}
		all := keys{
			number("priority", "0", &c.Priority), number("weight", "1", &c.Weight), number("max-concurrent", "0", &c.MaxConcurrent),
			workerList("workers", "all", &c.Workers), workerList("exclude", "none", &c.Exclude),
			{name: "same-worker", kind: Switch, usual: "false", field: optional(&c.SameWorker, parseBool)},
		}
		for i, k := range all {
			all[i].set = func(value string) error { return cmp.Or(k.set(value), c.Check()) }
		}
		groups = append(groups, group{"class", c.Name, &c.Where, all})
	}
	for i := range s.Pools {
		p := &s.Pools[i]
		groups = append(groups, group{"pool", p.Name, &p.Where, workerKeys(&p.Threads, &p.Bind, &p.BindTo, &p.Idle)})
	}
	return groups
}

// allKeys returns the keys of s, and those of its groups under their full names.
func (s *Settings) allKeys() keys {
	all := s.keys()
	for _, g := range s.groups() {
		for _, k := range g.keys {
			k.name = GroupKey(g.kind, g.name, k.name)
			all = append(all, k)
		}
	}
	return all
}

// workerList makes a list of workers, for which the word usual undoes the code's.
func workerList(name, usual string, at *[]int) key {
	sorted := func(workers []int) []int { return slices.Compact(slices.Sorted(slices.Values(workers))) }
	return key{name: name, usual: usual, list: true, field: field{
		set: func(value string) error {
			if value == "" && usual == "all" {
				return errors.New(`the list is empty, so no worker may run the class; name some, or give "all"`)
			}
			if *at = nil; value == usual || value == "" {
				return nil
			}
			workers, err := machine.ParseList(value)
			if err != nil {
				return fmt.Errorf("%s is no list of workers; give numbers from 0 to %d, as in [0, 2] or \"0-3,6\", or %q", text.Quote(value), MaxWorkers-1, usual)
			}
			*at = sorted(workers)
			return nil
		},
		get: func() []string { return plain(new(machine.FormatList(sorted(*at))), nil).get() },
	}}
}
