package config

import (
	"cmp"
	"fmt"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spindle/spindle/internal/config/parts"
	"github.com/spindle/spindle/internal/text"
)

// A Kind is the type of a setting's value.
type Kind int

// The kinds.
const (
	Text     Kind = iota
	Switch        // its flag needs no value, and takes one only after =
	Number        // a whole one
	Duration      // such as "2s"
	Path          // in a file, a relative one starts at the file's folder
)

// A key is one setting, bound to the field that holds its value.
type key struct {
	name, usual, usage string
	kind               Kind
	field

	common        bool                               // -h shows it
	list          bool                               // in a file, an array stands for its items joined by commas
	partOf        string                             // the setting that it adds to, if any
	needsCounters bool                               // its flag is refused if no counter was asked for
	notPaths      []string                           // the values of a Path that name no file
	reset         func()                             // if its uses add up: drops those of a lower layer
	explain       func(parts.Values) []parts.Verdict // if it chooses a part
}

// A field reads and writes a value as its flag spells it.
type field struct {
	set func(string) error
	get func() []string // what set would need; nil if nothing was given
}

type keys []key

func (all keys) find(name string) *key {
	if at := slices.IndexFunc(all, func(k key) bool { return k.name == name }); at >= 0 {
		return &all[at]
	}
	return nil
}

func (all keys) names() (names []string) {
	for _, k := range all {
		names = append(names, k.name)
	}
	return names
}

// subject returns what the key decides. A layer that speaks of a subject silences
// the layers below on all of it.
func (k *key) subject() string { return cmp.Or(k.partOf, k.name) }

func (k *key) repeatable() bool { return k.reset != nil || k.partOf != "" }

func (k *key) isPath(value string) bool {
	return k.kind == Path && value != "" && !slices.Contains(k.notPaths, value)
}

// anchor makes a value absolute if it is a path, which then starts at folder.
func (k *key) anchor(value, folder string) (string, error) {
	if !k.isPath(value) || filepath.IsAbs(value) {
		return value, nil
	}
	return filepath.Abs(filepath.Join(folder, value))
}

func variable(name string) string {
	return "SPINDLE_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
}

// plain is a field whose zero value means that nothing was given.
func plain[T comparable](at *T, parse func(string) (T, error)) field {
	return field{
		set: func(value string) (err error) { *at, err = parse(value); return err },
		get: func() []string {
			if *at == *new(T) {
				return nil
			}
			return []string{fmt.Sprint(*at)}
		},
	}
}

// optional is a field for which even the zero value can be given.
func optional[T any](at **T, parse func(string) (T, error)) field {
	return field{
		set: func(value string) error { parsed, err := parse(value); *at = &parsed; return err },
		get: func() []string {
			if *at == nil {
				return nil
			}
			return []string{fmt.Sprint(**at)}
		},
	}
}

// withWords is plain, with words for some values.
func withWords[T comparable](at *T, parse func(string) (T, error), words map[string]T) field {
	rest := plain(at, parse)
	return field{
		set: func(value string) error {
			if special, ok := words[value]; ok {
				*at = special
				return nil
			}
			return rest.set(value)
		},
		get: func() []string {
			for word, special := range words {
				if *at == special && special != *new(T) {
					return []string{word}
				}
			}
			return rest.get()
		},
	}
}

func checked(at *string, check func(string) error) field {
	return plain(at, func(value string) (string, error) { return value, check(value) })
}

func parseBool(value string) (bool, error) {
	on, err := strconv.ParseBool(value)
	if err != nil {
		return false, fmt.Errorf("%s is neither on nor off; give 1, true, 0 or false", text.Quote(value))
	}
	return on, nil
}

func parseInt(value string) (int, error) {
	n, err := strconv.Atoi(value)
	if err != nil {
		return 0, fmt.Errorf("%s is not a whole number", text.Quote(value))
	}
	return n, nil
}

func parseDuration(value string) (time.Duration, error) {
	d, err := time.ParseDuration(value)
	if err != nil {
		return 0, fmt.Errorf("%s is not a time; give one such as 500us or 30s", text.Quote(value))
	}
	return d, nil
}
