package settings

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/spindle/spindle/internal/suggest"
)

// A setting is one row of the table.
type setting struct {
	name      string
	valueType string // as pflag shows it
	bare      bool   // its flag needs no value, and takes one only after =
	partOf    string // the setting that it adds to, if any
	usage     string
	apply     func(*Settings, assignment) error
}

// subject returns what the setting decides. A flag silences every variable on
// the same subject.
func (s *setting) subject() string { return cmp.Or(s.partOf, s.name) }

func (s *setting) variable() string {
	return "SPINDLE_" + strings.ToUpper(strings.ReplaceAll(s.name, "-", "_"))
}

const printCounters = "print-counters"

var table = []*setting{
	{
		name: "threads", valueType: "int", apply: setThreads,
		usage: "run `N` workers (default GOMAXPROCS)",
	},
	{
		name: "bind", valueType: "string", apply: setBind,
		usage: "`auto` pins each worker to a CPU (the default); none leaves them unpinned",
	},
	toggle("print-bind", "print the CPU of each worker at start",
		parseBool, func(s *Settings) *bool { return &s.PrintBind }),
	{
		name: printCounters, valueType: "pattern", bare: true, apply: setReport,
		usage: "print a report of the counters at exit; with =PATTERN, those counters instead (repeatable)",
	},
	{
		name: "print-counter", valueType: "pattern", partOf: printCounters, apply: addPattern,
		usage: "print the counters that `PATTERN` names at exit (repeatable)",
	},
	toggle("list-counters", "list the types of counter at start",
		parseListing, func(s *Settings) *bool { return &s.ListCounters }),
	toggle("list-counter-infos", "list the types of counter at start, with unit, meaning and accuracy",
		parseListing, func(s *Settings) *bool { return &s.ListCounterInfos }),
}

func toggle(name, usage string, parse func(string) (bool, error), field func(*Settings) *bool) *setting {
	apply := func(s *Settings, a assignment) (err error) {
		*field(s), err = parse(a.value)
		return err
	}
	return &setting{name: name, valueType: "bool", bare: true, usage: usage, apply: apply}
}

func parseBool(value string) (bool, error) {
	on, err := strconv.ParseBool(value)
	if err != nil {
		return false, fmt.Errorf("%s is neither on nor off; give 1, true, 0 or false", suggest.Quote(value))
	}
	return on, nil
}

// parseListing also takes HPX's two levels of detail, which are the same here.
func parseListing(value string) (bool, error) {
	if value == "minimal" || value == "full" {
		return true, nil
	}
	return parseBool(value)
}

func setThreads(s *Settings, a assignment) (err error) {
	if s.Threads, err = strconv.Atoi(a.value); err != nil {
		return badThreads(suggest.Quote(a.value))
	}
	return CheckThreads(s.Threads)
}

func setBind(s *Settings, a assignment) error {
	s.Bind = a.value
	return CheckBind(s.Bind)
}

func setReport(s *Settings, a assignment) error {
	switch on, err := strconv.ParseBool(a.value); {
	case err != nil:
		return addPattern(s, a)
	case on:
		s.Report.standard = true
	default:
		s.Report = Report{}
	}
	return nil
}

func addPattern(s *Settings, a assignment) error {
	if a.value == "" {
		return errors.New("the counter name is empty; give one such as /threads/idle-rate")
	}
	s.Report.patterns = append(s.Report.patterns, pattern{a.value, a.source})
	return nil
}
