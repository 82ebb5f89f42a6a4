package config

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"sync"

	"github.com/spindle/spindle/internal/config/tomlfile"
	"github.com/spindle/spindle/internal/machine"
	"github.com/spindle/spindle/internal/text"
)

// GroupKey names a key of a class or a pool for [Settings.Blame], as in
// GroupKey("pool", "io", "bind").
func GroupKey(kind, name, key string) string { return tomlfile.Key(kind, name, key) }

// A family is the tables of one kind, [class.NAME] or [pool.NAME].
type family[G any] struct {
	kind     string
	identity func(*G) (name string, where *string)
	fields   []field[G]
}

// A field is one key of such a table. Its members mean what they do in a setting.
type field[G any] struct {
	name  string
	shape shape
	usual string
	means string // what the default stands for, if that is not plain
	apply func(*G, string) error
	show  func(*G) []string
}

var classes = family[Class]{
	kind:     "class",
	identity: func(c *Class) (string, *string) { return c.Name, &c.Where },
	fields: []field[Class]{
		classNumber("priority", "0", "", func(c *Class) **int { return &c.Priority }),
		classNumber("weight", "1", "", func(c *Class) **int { return &c.Weight }),
		classNumber("max-concurrent", "0", "no cap", func(c *Class) **int { return &c.MaxConcurrent }),
		workerList("workers", "all", func(c *Class) *[]int { return &c.Workers }),
		workerList("exclude", "none", func(c *Class) *[]int { return &c.Exclude }),
		{
			name: "same-worker", shape: aSwitch, usual: "false",
			apply: func(c *Class, value string) error { c.SameWorker = new(value == "true"); return nil },
			show:  func(c *Class) []string { return showGiven(c.SameWorker) },
		},
	},
}

var pools = family[Pool]{
	kind:     "pool",
	identity: func(p *Pool) (string, *string) { return p.Name, &p.Where },
	fields: []field[Pool]{
		{
			name: "threads", shape: numberOrText, usual: auto,
			apply: func(p *Pool, value string) (err error) { p.Threads, err = parseThreads(value); return err },
			show:  func(p *Pool) []string { return showThreads(p.Threads) },
		},
		poolText("bind", numberList, auto, machine.CheckBind, func(p *Pool) *string { return &p.Bind }),
		poolText("bind-to", aText, "hwthread", machine.CheckBindTo, func(p *Pool) *string { return &p.BindTo }),
		poolText("idle", aText, "adaptive", CheckIdle, func(p *Pool) *string { return &p.Idle }),
	},
}

func classNumber(name, usual, means string, at func(*Class) **int) field[Class] {
	return field[Class]{
		name: name, shape: aNumber, usual: usual, means: means,
		apply: func(c *Class, value string) error {
			n, err := strconv.Atoi(value)
			if err != nil {
				return fmt.Errorf("%s is out of range", value)
			}
			var alone Class // so that the error is about this key
			*at(&alone), *at(c) = &n, &n
			return alone.Check()
		},
		show: func(c *Class) []string { return showGiven(*at(c)) },
	}
}

// workerList makes a list of workers, for which the word usual undoes the code's.
func workerList(name, usual string, at func(*Class) *[]int) field[Class] {
	return field[Class]{
		name: name, shape: numberList, usual: usual,
		apply: func(c *Class, value string) error {
			if value == "" && usual == "all" {
				return errors.New(`the list is empty, so no worker may run the class; name some, or give "all"`)
			}
			if *at(c) = nil; value == usual || value == "" {
				return nil
			}
			workers, err := machine.ParseList(value)
			if err != nil {
				return fmt.Errorf("%s is no list of workers; give numbers from 0 to %d, as in [0, 2] or \"0-3,6\", or %q",
					text.Quote(value), MaxWorkers-1, usual)
			}
			*at(c) = slices.Compact(slices.Sorted(slices.Values(workers)))
			return Class{Workers: workers}.Check()
		},
		show: func(c *Class) []string {
			return showText(machine.FormatList(slices.Compact(slices.Sorted(slices.Values(*at(c))))))
		},
	}
}

func poolText(name string, s shape, usual string, check func(string) error, at func(*Pool) *string) field[Pool] {
	return field[Pool]{
		name: name, shape: s, usual: usual,
		apply: func(p *Pool, value string) error { *at(p) = value; return check(value) },
		show:  func(p *Pool) []string { return showText(*at(p)) },
	}
}

// adjust returns the groups of the code, changed by the entries that are about them.
func (f family[G]) adjust(s *Settings, code []G, entries []tomlfile.Entry, codeWins bool) ([]G, error) {
	groups, known := slices.Clone(code), f.names(code)
	for _, e := range entries {
		if e.Key[0] != f.kind {
			continue
		}
		if len(e.Key) < 3 && e.Type != tomlfile.Table {
			return nil, fmt.Errorf("%s: wrong type: %s is %v; give a table, as in [%s.NAME]", e.Where, tomlfile.Show(e.Key), e.Type, f.kind)
		}
		if len(e.Key) == 1 {
			continue
		}
		group := new(G) // for a table that is only checked
		if at := slices.Index(known, e.Key[1]); at >= 0 {
			group = &groups[at]
		} else if !codeWins || !declared.has(f.kind, e.Key[1]) {
			return nil, fmt.Errorf("%s: %w", e.Where, f.undeclared(e.Key[1], known))
		}
		_, where := f.identity(group)
		if *where = cmp.Or(*where, e.Where); len(e.Key) > 2 {
			if err := f.set(s, group, e, codeWins); err != nil {
				return nil, err
			}
		}
	}
	return groups, nil
}

func (f family[G]) set(s *Settings, group *G, e tomlfile.Entry, codeWins bool) error {
	var keys []string
	for _, field := range f.fields {
		keys = append(keys, field.name)
	}
	at := slices.Index(keys, e.Key[2])
	switch {
	case at < 0 && lookup(e.Key[2]) != nil:
		return fmt.Errorf("%s: unknown key %s in a %s, which has %s; to set it for the runtime, move it above the first table",
			e.Where, text.Quote(e.Key[2]), f.kind, list(keys))
	case at < 0:
		return fmt.Errorf("%s: %w", e.Where, unknown("key", e.Key[2], keys))
	case len(e.Key) > 3:
		e.Value = tomlfile.Value{Type: tomlfile.Table}
	}
	field, key, from := f.fields[at], tomlfile.Key(e.Key[:3]...), origin{inFile, e.Where}
	if codeWins && field.show(group) != nil {
		group = new(G)
	} else {
		s.origins[key] = []origin{from} // resolve has made this map
	}
	values, err := field.shape.values(e.Value)
	if err == nil {
		err = field.apply(group, values[0])
	}
	if err != nil {
		return from.blame(key, err)
	}
	return nil
}

func (f family[G]) names(groups []G) (names []string) {
	for i := range groups {
		name, _ := f.identity(&groups[i])
		names = append(names, name)
	}
	return names
}

func (f family[G]) undeclared(name string, known []string) error {
	content := fmt.Sprintf("unknown %s %s; the program declares ", f.kind, text.Quote(name))
	if len(known) == 0 {
		return errors.New(content + "none")
	}
	return fmt.Errorf("%s%s, and the nearest is %s", content, list(known), tomlfile.Key(text.Nearest(name, known)))
}

// declared holds the classes and pools of the runtimes so far. The environment's file
// reaches every runtime, and one that New makes later must not trip over their tables.
var declared declarations

type declarations struct{ keys sync.Map }

func (d *declarations) remember(code Settings) {
	for _, c := range code.Classes {
		d.keys.Store([2]string{classes.kind, c.Name}, true)
	}
	for _, p := range code.Pools {
		d.keys.Store([2]string{pools.kind, p.Name}, true)
	}
}

func (d *declarations) has(kind, name string) bool {
	_, found := d.keys.Load([2]string{kind, name})
	return found
}
