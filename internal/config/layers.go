package config

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
)

// A layer is one kind of source.
type layer int

const (
	inCode layer = iota
	inFile
	inEnv
	inFlags
)

// An origin is where a value was given.
type origin struct {
	layer  layer
	source string // the flag, the variable or file:line, for messages
}

func (o origin) blame(key string, err error) error {
	if o.layer == inFile {
		return fmt.Errorf("%s: %s: %w", o.source, key, err)
	}
	return fmt.Errorf("%s: %w", o.source, err)
}

func (o origin) String() string {
	return [...]string{inCode: "code", inFile: "file ", inEnv: "variable ", inFlags: "flag "}[o.layer] + o.source
}

// An assignment is one value for one key, not yet checked.
type assignment struct {
	name, value string
	origin
	empty bool // an array without values, which only silences the layers below
}

// FromEnv returns the settings of a runtime made by New: those of the program's
// options, and for the rest the environment's, and then the file's.
func FromEnv(code Settings) (Settings, error) { return resolve(code, nil, nil, true) }

// resolve takes each subject from the highest layer that speaks of it.
func resolve(code Settings, flags []assignment, arguments []string, codeWins bool) (Settings, error) {
	s := code.clone()
	all := s.allKeys()
	fixed := map[string]bool{} // the subjects that a higher layer has decided
	for _, k := range all {
		if k.get() != nil || s.origins[k.name] != nil {
			s.origins[k.subject()], fixed[k.subject()] = []origin{{}}, codeWins
		}
	}
	// A flag lets a user past a bad variable without unsetting it.
	env := slices.DeleteFunc(environment(s.keys()), func(a assignment) bool {
		return slices.ContainsFunc(flags, func(f assignment) bool { return all.find(f.name).subject() == all.find(a.name).subject() })
	})
	err := s.overlay(all, slices.Concat(env, flags), fixed)
	if err == nil && s.Config != "" {
		for subject, origins := range s.origins {
			fixed[subject] = fixed[subject] || origins[0].layer > inFile
		}
		var file []assignment
		if file, err = s.load(codeWins); err == nil {
			err = s.overlay(all, file, fixed)
		}
	}
	if err != nil {
		return Settings{}, err
	}
	for _, g := range s.groups() {
		declared.Store([2]string{g.kind, g.name}, true)
	}
	return s, cmp.Or(s.checkSomethingToPrint(all, flags), s.checkOutputs(all, arguments))
}

// clone returns settings that can be changed, since options may be used again.
func (s Settings) clone() Settings {
	origins := map[string][]origin{}
	maps.Copy(origins, s.origins)
	s.Classes, s.Pools, s.origins = slices.Clone(s.Classes), slices.Clone(s.Pools), origins
	return s
}

func environment(all keys) (assignments []assignment) {
	for _, k := range all {
		// Each line counts as one use of the flag. No printed name holds a line break.
		name := variable(k.name)
		for value := range strings.FieldsFuncSeq(os.Getenv(name), func(r rune) bool { return r == '\n' || r == '\r' }) {
			assignments = append(assignments, assignment{name: k.name, value: value, origin: origin{inEnv, name}})
		}
	}
	return assignments
}

// overlay applies assignments in place of what s has on their subjects. Those on a fixed
// subject are only checked, so that a mistake does not hide until a flag is left out.
func (s *Settings) overlay(all keys, assignments []assignment, fixed map[string]bool) error {
	for _, a := range assignments {
		target, bound := s, all
		if fixed[all.find(a.name).subject()] {
			target = new(s.clone())
			bound = target.allKeys()
		}
		if err := target.assign(bound, a); err != nil {
			return a.blame(a.name, err)
		}
	}
	return nil
}

// assign needs keys that are bound to s.
func (s *Settings) assign(all keys, a assignment) error {
	k := all.find(a.name)
	subject := all.find(k.subject())
	origins := s.origins[subject.name]
	if subject.reset == nil {
		origins = nil // the last one wins
	} else if len(origins) > 0 && origins[0].layer != a.layer {
		subject.reset()
		origins = nil
	}
	if len(origins) == 0 || origins[len(origins)-1] != a.origin {
		s.origins = with(s.origins, subject.name, append(slices.Clip(origins), a.origin))
	}
	if a.empty {
		return nil
	}
	before := len(s.Print.Patterns)
	err := k.set(a.value)
	if len(s.Print.Patterns) > before { // it is checked once the runtime's counters exist
		s.Print.Patterns[before].Source = cmp.Or(a.source, "option "+a.name)
	}
	return err
}

// Set gives a setting a value as its flag would, for an option in the program's code.
func (s *Settings) Set(name, value string) error {
	all := s.keys()
	if all.find(name) == nil {
		return unknown("setting", name, all.names())
	}
	return s.assign(all, assignment{name: name, value: value})
}

// with returns a copy of m that has one more entry, since copies of a Settings
// share their maps.
func with[M ~map[string]V, V any](m M, key string, value V) M {
	changed := M{}
	maps.Copy(changed, m)
	changed[key] = value
	return changed
}
