package config

import (
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spindle/spindle/internal/config/tomlfile"
	"github.com/spindle/spindle/internal/text"
)

// The version of the file's format. A file without the key has version 1 for ever.
const (
	versionKey = "version"
	version    = "1"
)

// A shape is what a file may give for a key.
type shape struct {
	types, items tomlfile.Type
	joined       bool // an array is one value with commas, not a use of the flag for each item
}

var (
	aText        = shape{types: tomlfile.String}
	aSwitch      = shape{types: tomlfile.Bool}
	aNumber      = shape{types: tomlfile.Integer}
	switchOrText = shape{types: tomlfile.Bool | tomlfile.String}
	numberOrText = shape{types: tomlfile.Integer | tomlfile.String}
	manyTexts    = shape{types: tomlfile.String | tomlfile.Array, items: tomlfile.String}
	numberList   = shape{types: tomlfile.String | tomlfile.Array, items: tomlfile.Integer, joined: true}
	nameList     = shape{types: tomlfile.String | tomlfile.Array, items: tomlfile.String, joined: true}
)

// values returns v as the values of a flag. It quotes none, since one may be secret.
func (s shape) values(v tomlfile.Value) (values []string, err error) {
	switch {
	case v.Type&s.types == 0:
		return nil, fmt.Errorf("wrong type: the value is %v; give %v", v.Type, s.types)
	case v.Type == tomlfile.String && s.literal(v.Text):
		return nil, errors.New("wrong type: the value is a string; leave out the quotes")
	case v.Type != tomlfile.Array:
		return []string{v.Text}, nil
	}
	for i, item := range v.Items {
		if item.Type != s.items {
			return nil, fmt.Errorf("wrong type: item %d of the array is %v; give %v", i+1, item.Type, s.items)
		}
		values = append(values, item.Text)
	}
	if s.joined {
		return []string{strings.Join(values, ",")}, nil
	}
	return values, nil
}

// literal reports whether a value is written without quotes.
func (s shape) literal(value string) bool {
	_, err := strconv.ParseInt(value, 10, 64)
	return s.types&tomlfile.Integer != 0 && err == nil || s.types&tomlfile.Bool != 0 && (value == "true" || value == "false")
}

// load applies the file, except to what is fixed. All of it is checked, so that a
// mistake does not hide until a flag is left out.
func (s *Settings) load(fixed map[string][]origin, codeWins bool) error {
	entries, err := tomlfile.Read(s.Config)
	if _, unread := errors.AsType[tomlfile.ReadError](err); unread {
		return s.Blame(configFile, err) // an inherited variable is easily forgotten
	} else if err != nil {
		return err
	}
	if err := checkVersion(entries); err != nil {
		return err
	}
	var assignments []assignment
	var tables []tomlfile.Entry
	for _, e := range entries {
		if e.Key[0] == "parker-channel-spin" {
			e.Key[0] = "idle-spin"
		}
		switch top := e.Key[0]; {
		case top == "parker" || top == "parker-futex-spin":
		case top == classes.kind || top == pools.kind:
			tables = append(tables, e)
		case top != versionKey:
			more, err := assignmentsOf(e, filepath.Dir(s.Config))
			if err != nil {
				return err
			}
			assignments = append(assignments, more...)
		}
	}
	// The order of keys means nothing in TOML.
	slices.SortStableFunc(assignments, func(a, b assignment) int {
		return slices.Index(table, a.setting) - slices.Index(table, b.setting)
	})
	if err := s.overlay(assignments, fixed); err != nil {
		return err
	}
	if s.Classes, err = classes.adjust(s, s.Classes, tables, codeWins); err == nil {
		s.Pools, err = pools.adjust(s, s.Pools, tables, codeWins)
	}
	return err
}

// checkVersion comes before any other check, since a later format has other keys.
func checkVersion(entries []tomlfile.Entry) error {
	for _, e := range entries {
		if e.Key[0] != versionKey {
			continue
		}
		if _, err := aNumber.values(e.Value); err != nil {
			return origin{inFile, e.Where}.blame(versionKey, err)
		}
		if e.Text != version {
			return fmt.Errorf("%s: the file has version %s, and this release of Spindle reads only version %s", e.Where, e.Text, version)
		}
	}
	return nil
}

func assignmentsOf(e tomlfile.Entry, folder string) (assignments []assignment, err error) {
	row, from := lookup(e.Key[0]), origin{inFile, e.Where}
	switch {
	case row == nil && e.Type == tomlfile.Table:
		return nil, fmt.Errorf("%s: %w", e.Where, unknown("table", e.Key[0], []string{classes.kind, pools.kind}))
	case row == nil:
		keys := slices.DeleteFunc(names(), func(name string) bool { return name == configFile })
		return nil, fmt.Errorf("%s: %w", e.Where, unknown("key", e.Key[0], append(keys, versionKey)))
	case row.name == configFile:
		return nil, from.blame(row.name, errors.New("a file cannot name another; use --config or SPINDLE_CONFIG"))
	}
	values, err := row.shape.values(e.Value)
	if err != nil {
		return nil, from.blame(row.name, err)
	}
	for _, value := range values {
		if value, err = row.anchor(value, folder); err != nil {
			return nil, from.blame(row.name, err)
		}
		assignments = append(assignments, assignment{setting: row, value: value, origin: from})
	}
	if len(values) == 0 {
		return []assignment{{setting: row, origin: from, empty: true}}, nil
	}
	return assignments, nil
}

// anchor makes a value absolute if it is a path, which then starts at folder.
func (s *setting) anchor(value, folder string) (string, error) {
	if s.notPaths == nil || slices.Contains(s.notPaths, value) || filepath.IsAbs(value) {
		return value, nil
	}
	return filepath.Abs(filepath.Join(folder, value))
}

// unknown returns the error for a name that is none of the known ones.
func unknown(what, name string, known []string) error {
	const listed = 12
	text := fmt.Sprintf("unknown %s %s; the nearest is %s", what, text.Quote(name), tomlfile.Key(text.Nearest(name, known)))
	if len(known) <= listed {
		text += " (of " + list(known) + ")"
	}
	return errors.New(text)
}

func list(names []string) string {
	spelt := make([]string, len(names))
	for i, name := range names {
		spelt[i] = tomlfile.Key(name)
	}
	return strings.Join(spelt, ", ")
}
