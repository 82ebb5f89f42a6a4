package settings

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/spindle/spindle/internal/parts"
	"github.com/spindle/spindle/internal/placement"
	"github.com/spindle/spindle/internal/suggest"
)

// A setting is one row of the table.
type setting struct {
	name          string
	valueType     string // as pflag shows it
	bare          bool   // its flag needs no value, and takes one only after =
	partOf        string // the setting that it adds to, if any
	needsCounters bool   // its flag is refused if no counter was asked for
	usage         string
	apply         func(*Settings, assignment) error
	explain       func(parts.Values) []parts.Verdict // if it chooses a part
}

// subject returns what the setting decides. A flag silences every variable on
// the same subject.
func (s *setting) subject() string { return cmp.Or(s.partOf, s.name) }

func (s *setting) variable() string {
	return "SPINDLE_" + strings.ToUpper(strings.ReplaceAll(s.name, "-", "_"))
}

const (
	printCounters     = "print-counters"
	printCounterReset = "print-counter-reset"
)

var table = []*setting{
	{
		name: "threads", valueType: "int", apply: setThreads,
		usage: "run `N` workers, or cores or all for one on each core or CPU (default GOMAXPROCS, within the quota)",
	},
	{
		name: "bind", valueType: "string", apply: setBind,
		usage: "pin workers by `MODE`: auto (the default), none, balanced, compact, scatter, numa-balanced, CPUs such as 0,4-7, or thread:0-3=core:0-3.pu:0",
	},
	{
		name: "bind-to", valueType: "string", apply: setBindTo,
		usage: "let each worker move within its `UNIT`: hwthread (the default), core, l3 or numa",
	},
	{
		name: "idle", valueType: "string", apply: func(s *Settings, a assignment) error { s.Idle = a.value; return CheckIdle(s.Idle) },
		usage: "wait for work in `MODE`: adaptive (the default), spin or sleep",
	},
	toggle("print-bind", "print the CPUs of each worker at start",
		parseBool, func(s *Settings) *bool { return &s.PrintBind }),
	toggle("annotate-tasks", "show the names of tasks in profiles and execution traces",
		parseBool, func(s *Settings) *bool { s.AnnotateTasks = new(bool); return s.AnnotateTasks }),
	toggle("measure-span", "measure work and span, which bound the speed-up; it slows short tasks",
		parseBool, func(s *Settings) *bool { s.MeasureSpan = new(bool); return s.MeasureSpan }),
	{
		name: "timeline", valueType: "string", apply: func(s *Settings, a assignment) error { s.Timeline = a.value; return nil },
		usage: "at exit, write what each worker did to `FILE`, as a trace for Perfetto",
	},
	{
		name: printCounters, valueType: "pattern", bare: true, apply: setReport,
		usage: "print a report of the counters at exit; with =PATTERN, those counters instead (repeatable)",
	},
	{
		name: "print-counter", valueType: "pattern", partOf: printCounters, apply: addPattern,
		usage: "print the counters that `PATTERN` names at exit (repeatable)",
	},
	{
		name: printCounterReset, valueType: "pattern", partOf: printCounters, apply: addPattern,
		usage: "like --print-counter, but each sample of `PATTERN` covers only the time since the one before",
	},
	{
		name: "reset-counters", valueType: "bool", bare: true, needsCounters: true,
		apply: setSwitch(parseBool, func(s *Settings) *bool { return &s.Print.ResetAll }),
		usage: "make each sample of every counter cover only the time since the one before",
	},
	{
		name: "print-counter-interval", valueType: "duration", needsCounters: true, apply: setInterval,
		usage: "print the counters at start, every `INTERVAL` (milliseconds, or such as 2s), and at exit",
	},
	{
		name: "print-counter-at", valueType: "string", needsCounters: true, apply: addMoments,
		usage: "`WHEN` to print the counters: startup, shutdown (the default) or noshutdown (repeatable)",
	},
	{
		name: "print-counter-destination", valueType: "string", needsCounters: true, apply: setDestination,
		usage: "append the counters to `FILE`; or cout (the default), cerr or none",
	},
	{
		name: "print-counter-format", valueType: "string", needsCounters: true, apply: setFormat,
		usage: "print the counters in `FORMAT`: normal (the default), csv, csv-short, json, table or hdr",
	},
	toggle("no-csv-header", "leave the header row out of the CSV formats",
		parseBool, func(s *Settings) *bool { return &s.Print.NoHeader }),
	toggle("print-counter-types", "end each line of the normal format in the kind of its counter",
		parseBool, func(s *Settings) *bool { return &s.Print.Types }),
	toggle("print-counters-locally", "add the number of the locality, .0, to the name of the counters' file",
		parseBool, func(s *Settings) *bool { return &s.Print.Locally }),
	{
		name: "stuck-after", valueType: "duration", apply: setStuckAfter,
		usage: "report tasks that have been stuck for `TIME` on standard error (default 10s), or off",
	},
	toggle("explain", "say at exit where the workers' time went, why, and what to try",
		parseBool, func(s *Settings) *bool { return &s.Explain }),
	toggle("list-counters", "list the types of counter at start",
		parseListing, func(s *Settings) *bool { return &s.ListCounters }),
	toggle("list-counter-infos", "list the types of counter at start, with unit, meaning and accuracy",
		parseListing, func(s *Settings) *bool { return &s.ListCounterInfos }),
}

func toggle(name, usage string, parse func(string) (bool, error), field func(*Settings) *bool) *setting {
	return &setting{name: name, valueType: "bool", bare: true, usage: usage, apply: setSwitch(parse, field)}
}

func setSwitch(parse func(string) (bool, error), field func(*Settings) *bool) func(*Settings, assignment) error {
	return func(s *Settings, a assignment) (err error) {
		*field(s), err = parse(a.value)
		return err
	}
}

func parseBool(value string) (bool, error) {
	on, err := strconv.ParseBool(value)
	if err != nil {
		return false, fmt.Errorf("%s is neither on nor off; give 1, true, 0 or false", suggest.Quote(value))
	}
	return on, nil
}

// isDetail reports whether word is one of HPX's two levels of detail for a list,
// which are the same here.
func isDetail(word string) bool { return word == "minimal" || word == "full" }

func parseListing(value string) (bool, error) {
	if isDetail(value) {
		return true, nil
	}
	return parseBool(value)
}

func setThreads(s *Settings, a assignment) (err error) {
	s.Threads, err = placement.ParseThreads(a.value)
	return err
}

func setBind(s *Settings, a assignment) error {
	s.Bind = a.value
	return placement.CheckBind(s.Bind)
}

func setBindTo(s *Settings, a assignment) error {
	s.BindTo = a.value
	return placement.CheckBindTo(s.BindTo)
}
