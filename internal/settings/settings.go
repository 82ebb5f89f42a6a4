// Package settings reads what the person who runs a program asks of Spindle,
// from flags and from the environment. It never exits and never reads os.Args.
//
// One table (table.go) gives each setting its flag, its --hpx: alias and its
// SPINDLE_ variable.
package settings

import (
	"fmt"
	"maps"
	"os"
	"reflect"
	"strings"
	"time"

	"github.com/spindle/spindle/internal/parts"
	"github.com/spindle/spindle/internal/placement"
	"github.com/spindle/spindle/internal/printer"
)

// MaxWorkers is the most workers that a runtime may have.
const MaxWorkers = placement.MaxWorkers

// Settings is what was asked for. The zero value asks for nothing.
type Settings struct {
	Threads          int           // a number, placement.PerCore or placement.PerCPU; 0 if not given
	Bind             string        // "" if not given
	BindTo           string        // likewise
	Idle             string        // likewise
	AnnotateTasks    *bool         // nil if not given
	MeasureSpan      *bool         // likewise
	Timeline         string        // a file's path, or "" for none
	StuckAfter       time.Duration // 0 if not given, or Never
	Explain          bool
	PrintBind        bool
	ListCounters     bool
	ListCounterInfos bool
	Print            printer.Plan
	Classes          []Class
	Pools            []Pool
	Values           parts.Values // of the rows that Add and AddPart have made
}

// Blame puts in front of err the place that gave a setting its value.
func (s Settings) Blame(name string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", name, err)
}

// Or returns s, with the defaults in place of each setting that was not given. It goes
// through all fields, so that a new one cannot be forgotten.
func (s Settings) Or(defaults Settings) Settings {
	if s.Values != nil && defaults.Values != nil {
		values := maps.Clone(defaults.Values)
		maps.Copy(values, s.Values)
		s.Values = values
	}
	given, fallback := reflect.ValueOf(&s).Elem(), reflect.ValueOf(defaults)
	for i := range given.NumField() {
		if given.Field(i).IsZero() {
			given.Field(i).Set(fallback.Field(i))
		}
	}
	return s
}

// FromEnv returns the settings of the environment.
func FromEnv() (Settings, error) { return resolve(nil) }

// An assignment is one value for one setting, not yet checked.
type assignment struct {
	setting *setting
	value   string
	source  string // the flag or the variable, for messages
}

// resolve applies the environment where the flags are silent, then the flags.
func resolve(flags []assignment) (Settings, error) {
	overridden := map[string]bool{}
	for _, a := range flags {
		overridden[a.setting.subject()] = true
	}
	var assignments []assignment
	for _, s := range table {
		if overridden[s.subject()] {
			continue
		}
		// Each line counts as one use of the flag. No printed name holds a line break.
		for value := range strings.FieldsFuncSeq(os.Getenv(s.variable()), func(r rune) bool { return r == '\n' || r == '\r' }) {
			assignments = append(assignments, assignment{s, value, s.variable()})
		}
	}
	var settings Settings
	for _, a := range append(assignments, flags...) {
		if err := a.setting.apply(&settings, a); err != nil {
			return Settings{}, fmt.Errorf("%s: %w", a.source, err)
		}
	}
	return settings, checkSomethingToPrint(settings, flags)
}
