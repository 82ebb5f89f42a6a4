package config

import (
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

// An assignment is one value for one setting, not yet checked.
type assignment struct {
	setting *setting
	value   string
	origin
	empty bool // an array without values, which only silences the layers below
}

// FromEnv returns the settings of a runtime made by New: those of the program's
// options, and for the rest the environment's, and then the file's.
func FromEnv(code Settings) (Settings, error) { return resolve(code, nil, true) }

// resolve takes each subject from the highest layer that speaks of it.
func resolve(code Settings, flags []assignment, codeWins bool) (Settings, error) {
	s := code
	s.origins = code.codeOrigins()
	fixed := map[string][]origin{}
	if codeWins {
		maps.Copy(fixed, s.origins)
	}
	// A flag lets a user past a bad variable without unsetting it.
	env := slices.DeleteFunc(environment(), func(a assignment) bool {
		return slices.ContainsFunc(flags, func(f assignment) bool { return f.setting.subject() == a.setting.subject() })
	})
	if err := s.overlay(slices.Concat(env, flags), fixed); err != nil {
		return Settings{}, err
	}
	if s.Config != "" {
		for key, origins := range s.origins {
			if origins[0].layer > inFile {
				fixed[key] = origins
			}
		}
		if err := s.load(fixed, codeWins); err != nil {
			return Settings{}, err
		}
	}
	declared.remember(code)
	return s, checkSomethingToPrint(s, flags)
}

func environment() (assignments []assignment) {
	for _, s := range table {
		// Each line counts as one use of the flag. No printed name holds a line break.
		for value := range strings.FieldsFuncSeq(os.Getenv(s.variable()), func(r rune) bool { return r == '\n' || r == '\r' }) {
			assignments = append(assignments, assignment{setting: s, value: value, origin: origin{inEnv, s.variable()}})
		}
	}
	return assignments
}

// overlay applies assignments in place of what s has on their subjects. Those on a
// fixed subject are only checked.
func (s *Settings) overlay(assignments []assignment, fixed map[string][]origin) error {
	for _, a := range assignments {
		target := s
		if fixed[a.setting.subject()] != nil {
			target = new(Settings)
		}
		if err := target.assign(a); err != nil {
			return a.blame(a.setting.name, err)
		}
	}
	return nil
}

func (s *Settings) assign(a assignment) error {
	subject := lookup(a.setting.subject())
	origins := s.origins[subject.name]
	if subject.reset == nil {
		origins = nil // the last one wins
	} else if len(origins) > 0 && origins[0].layer != a.layer {
		subject.reset(s)
		origins = nil
	}
	if len(origins) == 0 || origins[len(origins)-1] != a.origin {
		s.origins = with(s.origins, subject.name, append(slices.Clip(origins), a.origin))
	}
	if a.empty {
		return nil
	}
	return a.setting.apply(s, a)
}

// Set gives a setting a value as its flag would, for an option in the program's code.
func (s *Settings) Set(name, value string) error {
	row := lookup(name)
	if row == nil {
		return unknown("setting", name, names())
	}
	return s.assign(assignment{setting: row, value: value})
}

// codeOrigins returns what the options have set, by Set or in a field.
func (s *Settings) codeOrigins() map[string][]origin {
	origins := map[string][]origin{}
	maps.Copy(origins, s.origins)
	for _, row := range table {
		if row.show(s) != nil {
			origins[row.subject()] = []origin{{}}
		}
	}
	return origins
}

// with returns a copy of m that has one more entry, since copies of a Settings
// share their maps.
func with[M ~map[string]V, V any](m M, key string, value V) M {
	changed := M{}
	maps.Copy(changed, m)
	changed[key] = value
	return changed
}
