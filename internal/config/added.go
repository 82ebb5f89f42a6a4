package config

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"github.com/spindle/spindle/internal/config/parts"
	"github.com/spindle/spindle/internal/text"
)

// A Kind is the type that a setting has in a file.
type Kind int

// The kinds of a [Row].
const (
	Text     Kind = iota
	Switch        // its flag needs no value, and Settings.Values holds "true" or "false"
	Number        // a whole one
	Duration      // such as "2s"
	Path          // in a file, a relative one starts at the file's folder
)

// A Row is a setting that another package adds to the table. Its value is in
// Settings.Values, under its name, if it was given.
type Row struct {
	Name    string // of the flag and the file's key; the variable is SPINDLE_NAME
	Usage   string // for -h; a word in backquotes names the value
	Kind    Kind
	Default string             // for --print-config to show, or "" for none
	Secret  bool               // --print-config hides the value; Check must not quote it
	Check   func(string) error // nil takes any value of the kind
}

// Add gives each row a flag, a variable and a key in the file. Call it only while
// packages are initialized, so that a program has the settings of what it imports.
func Add(rows ...Row) {
	for _, row := range rows {
		if lookup(row.Name) != nil {
			panic("settings: two rows are called " + row.Name)
		}
		table = append(table, row.setting())
	}
}

// AddPart adds the setting that chooses a part, and one for each of its tunables.
// Call it as [Add].
func AddPart[T any](p *parts.Part[T]) {
	Add(Row{Name: p.Name, Usage: p.Help(), Default: parts.Auto, Check: p.Check})
	lookup(p.Name).explain, lookup(p.Name).shape = p.Explain, nameList
	for _, c := range p.Candidates {
		for _, t := range c.Tunables {
			row := Row{
				Name: p.Setting(c.Name, t.Name), Kind: Number, Default: t.Default(), Check: t.Check,
				Usage: fmt.Sprintf("%s (default %s)", t.Usage, t.Default()),
			}
			if t.IsDuration {
				row.Kind = Duration
			} else if t.IsSwitch {
				row.Kind = Switch
			}
			Add(row)
		}
	}
}

func (r Row) setting() *setting {
	row := &setting{
		name: r.Name, usage: r.Usage, usual: r.Default, secret: r.Secret, valueType: "string", shape: aText,
		apply: func(s *Settings, a assignment) error {
			value, err := r.normalize(a.value)
			if err == nil && r.Check != nil {
				err = r.Check(value)
			}
			s.Values = with(s.Values, r.Name, value)
			return err
		},
		show: func(s *Settings) []string {
			if value, given := s.Values[r.Name]; given {
				return []string{value}
			}
			return nil
		},
	}
	switch r.Kind {
	case Switch:
		row.valueType, row.shape, row.bare, row.usual = "bool", aSwitch, true, cmp.Or(r.Default, "false")
	case Number:
		row.valueType, row.shape = "int", aNumber
	case Duration:
		row.valueType = "duration"
	case Path:
		row.notPaths = []string{""}
	case Text:
	}
	return row
}

// normalize checks that a value is of the row's kind, and spells it as a file would.
func (r Row) normalize(value string) (string, error) {
	switch r.Kind {
	case Switch:
		on, err := parseBool(value)
		return strconv.FormatBool(on), err
	case Number:
		n, err := strconv.ParseInt(value, 10, 64)
		if err != nil {
			return "", fmt.Errorf("%s is not a whole number", text.Quote(value))
		}
		return strconv.FormatInt(n, 10), nil
	case Duration:
		if _, err := time.ParseDuration(value); err != nil {
			return "", fmt.Errorf("%s is not a time; give one such as 500us or 30s", text.Quote(value))
		}
	case Text, Path:
	}
	return value, nil
}
