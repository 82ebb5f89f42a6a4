package settings

import (
	"fmt"
	"maps"
	"slices"

	"github.com/spindle/spindle/internal/parts"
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
	table[len(table)-1].explain = p.Explain
	for _, c := range p.Candidates {
		for _, t := range c.Tunables {
			row := Row{
				Name: p.Name + "-" + c.Name + "-" + t.Name, Kind: Number, Default: t.Default(), Check: t.Check,
				Usage: fmt.Sprintf("%s (default %s)", t.Usage, t.Default()),
			}
			if t.IsDuration {
				row.Kind = Duration
			}
			Add(row)
		}
	}
}

// Choose picks a part as s asks. An error names the flag, variable or line that asked.
func Choose[T any](s Settings, p *parts.Part[T]) (parts.Choice[T], error) {
	choice, err := p.Choose(s.Values)
	return choice, s.Blame(p.Name, err)
}

// Set gives an added setting a value, for an option in the program's code.
func (s *Settings) Set(name, value string) error {
	return lookup(name).apply(s, assignment{value: value})
}

func lookup(name string) *setting {
	if at := slices.IndexFunc(table, func(s *setting) bool { return s.name == name }); at >= 0 {
		return table[at]
	}
	return nil
}

func (r Row) setting() *setting {
	return &setting{
		name: r.Name, usage: r.Usage, bare: r.Kind == Switch,
		valueType: [...]string{Text: "string", Switch: "bool", Number: "int", Duration: "duration", Path: "string"}[r.Kind],
		apply: func(s *Settings, a assignment) error {
			if r.Kind == Switch {
				on, err := parseBool(a.value)
				if err != nil {
					return err
				}
				a.value = fmt.Sprint(on)
			}
			if r.Check != nil {
				if err := r.Check(a.value); err != nil {
					return err
				}
			}
			values := parts.Values{} // copies of s share the old map
			maps.Copy(values, s.Values)
			values[r.Name], s.Values = a.value, values
			return nil
		},
	}
}
