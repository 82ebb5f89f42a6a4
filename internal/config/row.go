package config

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/spindle/spindle/internal/config/parts"
)

// A setting is one row of the table.
type setting struct {
	name          string
	valueType     string   // as pflag shows it
	shape         shape    // in a file
	bare          bool     // its flag needs no value, and takes one only after =
	partOf        string   // the setting that it adds to, if any
	needsCounters bool     // its flag is refused if no counter was asked for
	secret        bool     // its value is never printed
	notPaths      []string // if it takes a path, the values that are none
	usual         string   // the default
	usage         string

	apply   func(*Settings, assignment) error
	show    func(*Settings) []string           // the values that apply would need; nil for the zero value
	reset   func(*Settings)                    // if its uses add up: drops those of a lower layer
	explain func(parts.Values) []parts.Verdict // if it chooses a part
}

// subject returns what the setting decides. A layer that speaks of a subject
// silences the layers below on all of it.
func (s *setting) subject() string { return cmp.Or(s.partOf, s.name) }

func (s *setting) variable() string {
	return "SPINDLE_" + strings.ToUpper(strings.ReplaceAll(s.name, "-", "_"))
}

func textRow(name string, shape shape, usual string, check func(string) error, field func(*Settings) *string, usage string) *setting {
	return &setting{
		name: name, valueType: "string", shape: shape, usual: usual, usage: usage,
		apply: func(s *Settings, a assignment) error { *field(s) = a.value; return check(a.value) },
		show:  func(s *Settings) []string { return showText(*field(s)) },
	}
}

func fileName(name, usage string, field func(*Settings) *string) *setting {
	row := textRow(name, aText, noFile, nil, field, usage)
	row.notPaths = []string{"", noFile}
	row.apply = func(s *Settings, a assignment) error {
		if *field(s) = a.value; a.value == noFile {
			*field(s) = ""
		}
		return nil
	}
	return row
}

func toggle(name, usage string, parse func(string) (bool, error), field func(*Settings) *bool) *setting {
	return &setting{
		name: name, valueType: "bool", shape: aSwitch, bare: true, usual: "false", usage: usage,
		apply: func(s *Settings, a assignment) (err error) { *field(s), err = parse(a.value); return err },
		show:  func(s *Settings) []string { return showNonZero(*field(s)) },
	}
}

// optional is a toggle that an option can set to false.
func optional(name, usage string, field func(*Settings) **bool) *setting {
	row := toggle(name, usage, parseBool, func(s *Settings) *bool { *field(s) = new(bool); return *field(s) })
	row.show = func(s *Settings) []string { return showGiven(*field(s)) }
	return row
}

func forCounters(row *setting) *setting {
	row.needsCounters = true
	return row
}

// The functions below make what a row's show returns.

func showText(text string) []string {
	if text == "" {
		return nil
	}
	return []string{text}
}

func showNonZero[T comparable](value T) []string {
	var zero T
	if value == zero {
		return nil
	}
	return showGiven(&value)
}

func showGiven[T any](value *T) []string {
	if value == nil {
		return nil
	}
	return []string{fmt.Sprint(*value)}
}
