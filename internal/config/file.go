package config

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
	"sync"

	"github.com/spindle/spindle/internal/text"
)

// version is that of the file's format. A file without the key has version 1 for ever.
const version = int64(1)

// formerKeys gives the successor of each key that a release has had, or "" if there is none.
var formerKeys = map[string]string{"parker": "", "parker-futex-spin": "", "parker-channel-spin": "idle-spin"}

// declared holds the kind and name of each group of the runtimes so far. The environment's
// file reaches every runtime, and one that New makes later must not trip over their tables.
var declared sync.Map

// load returns what the file assigns, in the order of the keys, since TOML has none.
func (s *Settings) load(skipOthersTables bool) ([]assignment, error) {
	name := text.Printable(s.Config)
	data, err := readFile(s.Config)
	if err != nil { // an inherited variable is easily forgotten
		return nil, s.Blame(configFile, fmt.Errorf("cannot read %s: %w", name, err))
	}
	d, err := parseTOML(name, data)
	if err != nil {
		return nil, err
	}
	// Before any other check, since a later format has other keys.
	if given, ok := d.values["version"]; ok && given != any(version) {
		return nil, fmt.Errorf("%s: the file has version %#v, and this release of Spindle reads only version = %d", d.where("version"), given, version)
	}
	if _, ok := d.values[configFile]; ok {
		return nil, fmt.Errorf("%s: config: a file cannot name another; use --config or SPINDLE_CONFIG", d.where(configFile))
	}
	for former, successor := range formerKeys {
		if value, ok := d.values[former]; ok && successor != "" && d.values[successor] == nil {
			d.values[successor], d.lines[successor] = value, d.lines[former]
		}
		delete(d.values, former)
	}
	l := loader{document: d, folder: filepath.Dir(s.Config), top: s.keys()}
	err = l.table(nil, d.values, l.top, "version", "class", "pool")
	for _, kind := range []string{"class", "pool"} {
		if err == nil && d.values[kind] != nil {
			err = l.groups(kind, slices.DeleteFunc(s.groups(), func(g group) bool { return g.kind != kind }), skipOthersTables)
		}
	}
	return l.assignments, err
}

type loader struct {
	*document
	folder      string
	top         keys
	assignments []assignment
}

func (l *loader) groups(kind string, groups []group, skipOthers bool) error {
	var names []string
	for _, g := range groups {
		names = append(names, g.name)
	}
	tables, ok := l.values[kind].(map[string]any)
	if !ok {
		return fmt.Errorf("%s: wrong type: give tables, as in [%s.NAME]", l.where(kind), kind)
	}
	for _, name := range slices.Sorted(maps.Keys(tables)) {
		table, isTable := tables[name].(map[string]any)
		_, another := declared.Load([2]string{kind, name})
		switch at, where := slices.Index(names, name), l.where(kind, name); {
		case !isTable:
			return fmt.Errorf("%s: wrong type: give %s a table, as in [%s.NAME]", where, dotted(kind, name), kind)
		case at >= 0:
			*groups[at].where = where
			if err := l.table([]string{kind, name}, table, groups[at].keys); err != nil {
				return err
			}
		case !another || !skipOthers:
			return fmt.Errorf("%s: %w", where, unknown(kind, name, names))
		}
	}
	return nil
}

// table takes the values of known keys, and refuses any other but those to skip.
func (l *loader) table(path []string, values map[string]any, known keys, skip ...string) error {
	for _, name := range slices.Sorted(maps.Keys(values)) {
		switch where := l.where(append(path, name)...); {
		case known.find(name) != nil || slices.Contains(skip, name):
		case l.top.find(name) != nil:
			return fmt.Errorf("%s: a %s has no key %s; to set it for the runtime, move it above the first table", where, path[0], name)
		default:
			return fmt.Errorf("%s: %w", where, unknown("key", name, append(known.names(), skip...)))
		}
	}
	for _, k := range known {
		if value, ok := values[k.name]; ok {
			a := assignment{name: dotted(append(path, k.name)...), origin: origin{inFile, l.where(append(path, k.name)...)}}
			if err := l.add(&k, a, value); err != nil {
				return a.blame(a.name, err)
			}
		}
	}
	return nil
}

// add turns a value into uses of the flag, which then checks them.
func (l *loader) add(k *key, a assignment, value any) (err error) {
	items, isArray := value.([]any)
	if !isArray || !k.list && !k.repeatable() {
		items, isArray = []any{value}, false
	}
	var texts []string
	for _, item := range items {
		switch item.(type) {
		case string:
		case int64, bool:
			if k.takesOnlyText() && (!isArray || !k.list) { // "timeline = true" is no file's name
				return errors.New("wrong type: give a string, in quotes")
			}
		default:
			return fmt.Errorf("wrong type: give a value such as %s", k.spell(k.usual))
		}
		texts = append(texts, fmt.Sprint(item))
	}
	if k.list {
		texts = []string{strings.Join(texts, ",")}
	}
	if a.empty = texts == nil; a.empty {
		texts = []string{""}
	}
	for _, value := range texts {
		if a.value, err = k.anchor(value, l.folder); err != nil {
			return err
		}
		l.assignments = append(l.assignments, a)
	}
	return nil
}

func (k *key) takesOnlyText() bool { return k.kind == Text || k.kind == Path }

// unknown returns the error for a name that is none of the known ones.
func unknown(what, name string, known []string) error {
	const listed = 12
	if len(known) == 0 {
		return fmt.Errorf("unknown %s %s; the program declares none", what, text.Quote(name))
	}
	message := fmt.Sprintf("unknown %s %s; the nearest is %s", what, text.Quote(name), dotted(text.Nearest(name, known)))
	if len(known) <= listed {
		message += " (of " + text.Printable(strings.Join(known, ", ")) + ")"
	}
	return errors.New(message)
}
