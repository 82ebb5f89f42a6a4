package config

import (
	"cmp"
	"strconv"

	"github.com/spindle/spindle/internal/config/parts"
)

// A Row is a setting without a field of its own. Its value is in Settings.Values,
// under its name, if it was given. That of a Switch is "true" or "false".
type Row struct {
	Name    string // of the flag and the file's key; the variable is SPINDLE_NAME
	Usage   string // a word in backquotes names the value
	Kind    Kind
	Default string             // to show, or "" for none
	Check   func(string) error // nil takes any value of the kind

	explain func(parts.Values) []parts.Verdict
}

// added is written only while packages are initialized.
var added []Row

// Add gives each row a flag, a variable and a key in the file. Call it only while
// packages are initialized, so that a program has the settings of what it imports:
// other programs need names such as --listen for themselves.
func Add(rows ...Row) {
	known := new(Settings).keys()
	for _, row := range rows {
		if known.find(row.Name) != nil {
			panic("config: two settings are called " + row.Name)
		}
	}
	added = append(added, rows...)
}

// AddPart is [Add] for the setting that chooses a part, and one for each of its tunables.
func AddPart[T any](p *parts.Part[T]) { Add(partRows(p)...) }

func partRows[T any](p *parts.Part[T]) []Row {
	rows := []Row{{Name: p.Name, Usage: p.Help(), Default: parts.Auto, Check: p.Check, explain: p.Explain}}
	for _, c := range p.Candidates {
		for _, t := range c.Tunables {
			row := Row{Name: p.Setting(c.Name, t.Name), Usage: t.Help(), Kind: Number, Default: t.Default(), Check: t.Check}
			if t.IsDuration {
				row.Kind = Duration
			} else if t.IsSwitch {
				row.Kind = Switch
			}
			rows = append(rows, row)
		}
	}
	return rows
}

func (r Row) key(s *Settings) key {
	if r.Kind == Switch {
		r.Default = cmp.Or(r.Default, "false")
	}
	return key{name: r.Name, usage: r.Usage, kind: r.Kind, usual: r.Default, list: r.explain != nil, explain: r.explain, field: field{
		set: func(value string) error {
			value, err := r.normalize(value)
			if err == nil && r.Check != nil {
				err = r.Check(value)
			}
			s.Values = with(s.Values, r.Name, value)
			return err
		},
		get: func() []string {
			if value, given := s.Values[r.Name]; given {
				return []string{value}
			}
			return nil
		},
	}}
}

// normalize checks that a value is of the row's kind, and spells it as a file would.
func (r Row) normalize(value string) (_ string, err error) {
	switch r.Kind {
	case Switch:
		on, err := parseBool(value)
		return strconv.FormatBool(on), err
	case Number:
		n, err := parseInt(value)
		return strconv.Itoa(n), err
	case Duration:
		_, err = parseDuration(value)
	case Text, Path:
	}
	return value, err
}
