package config

import (
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/spindle/spindle/internal/machine"
	"github.com/spindle/spindle/internal/report"
	"github.com/spindle/spindle/internal/text"
)

const (
	configFile        = "config"
	printConfig       = "print-config"
	printCounters     = "print-counters"
	printCounterReset = "print-counter-reset"

	auto   = "auto"
	noFile = "none" // a variable cannot say that by being empty
)

func init() {
	AddPart(clockPart)
	AddPart(binderPart)
}

var table = []*setting{
	fileName(configFile, "read settings from the TOML file `FILE`", func(s *Settings) *string { return &s.Config }),
	{
		name: printConfig, valueType: "bool", shape: switchOrText, bare: true, usual: "false", apply: setPrintConfig, show: showPrintConfig,
		usage: "print each setting and where it came from at start; with =only, do not run the program",
	},
	{
		name: "threads", valueType: "int", shape: numberOrText, usual: auto,
		apply: func(s *Settings, a assignment) (err error) { s.Threads, err = parseThreads(a.value); return err },
		show:  func(s *Settings) []string { return showThreads(s.Threads) },
		usage: "run `N` workers, or cores or all for one on each core or CPU (default GOMAXPROCS, within the quota)",
	},
	textRow("bind", numberList, auto, machine.CheckBind, func(s *Settings) *string { return &s.Bind },
		"pin workers by `MODE`: auto (the default), none, balanced, compact, scatter, numa-balanced, CPUs such as 0,4-7, or thread:0-3=core:0-3.pu:0"),
	textRow("bind-to", aText, "hwthread", machine.CheckBindTo, func(s *Settings) *string { return &s.BindTo },
		"let each worker move within its `UNIT`: hwthread (the default), core, l3 or numa"),
	textRow("idle", aText, "adaptive", CheckIdle, func(s *Settings) *string { return &s.Idle },
		"wait for work in `MODE`: adaptive (the default), spin or sleep"),
	{
		name: "idle-spin", valueType: "duration", shape: aText, usual: "50us",
		apply: func(s *Settings, a assignment) (err error) {
			if s.IdleSpin, err = time.ParseDuration(a.value); err != nil || s.IdleSpin < time.Microsecond || s.IdleSpin > 10*time.Millisecond {
				return fmt.Errorf("%s is not a time from 1µs to 10ms", text.Quote(a.value))
			}
			return nil
		},
		show:  func(s *Settings) []string { return showNonZero(s.IdleSpin) },
		usage: "between short gaps, spin for `TIME` before sleeping (default 50us)",
	},
	toggle("print-bind", "print the CPUs of each worker at start",
		parseBool, func(s *Settings) *bool { return &s.PrintBind }),
	optional("annotate-tasks", "show the names of tasks in profiles and execution traces",
		func(s *Settings) **bool { return &s.AnnotateTasks }),
	optional("measure-span", "measure work and span, which bound the speed-up; it slows short tasks",
		func(s *Settings) **bool { return &s.MeasureSpan }),
	fileName("timeline", "at exit, write what each worker did to `FILE`, as a trace for Perfetto",
		func(s *Settings) *string { return &s.Timeline }),
	{
		name: printCounters, valueType: "pattern", bare: true, usual: "false", apply: setReport, reset: dropCounters,
		shape: shape{types: aSwitch.types | manyTexts.types, items: manyTexts.items},
		show:  func(s *Settings) []string { return showNonZero(s.Print.Standard) },
		usage: "print a report of the counters at exit; with =PATTERN, those counters instead (repeatable)",
	},
	{
		name: "print-counter", valueType: "pattern", shape: manyTexts, partOf: printCounters, apply: addPattern, show: showPatterns(false),
		usage: "print the counters that `PATTERN` names at exit (repeatable)",
	},
	{
		name: printCounterReset, valueType: "pattern", shape: manyTexts, partOf: printCounters, apply: addPattern, show: showPatterns(true),
		usage: "like --print-counter, but each sample of `PATTERN` covers only the time since the one before",
	},
	forCounters(toggle("reset-counters", "make each sample of every counter cover only the time since the one before",
		parseBool, func(s *Settings) *bool { return &s.Print.ResetAll })),
	{
		name: "print-counter-interval", valueType: "duration", shape: numberOrText, usual: "0", needsCounters: true, apply: setInterval,
		show:  func(s *Settings) []string { return showNonZero(s.Print.Interval) },
		usage: "print the counters at start, every `INTERVAL` (milliseconds, or such as 2s), and at exit",
	},
	{
		name: "print-counter-at", valueType: "string", shape: manyTexts, usual: "shutdown", needsCounters: true,
		apply: addMoments, show: showMoments, reset: dropMoments,
		usage: "`WHEN` to print the counters: startup, shutdown (the default) or noshutdown (repeatable)",
	},
	{
		name: "print-counter-destination", valueType: "string", shape: aText, usual: report.Stdout, needsCounters: true,
		notPaths: []string{"", "-", report.Stdout, report.Stderr, report.Nowhere}, apply: setDestination,
		show:  func(s *Settings) []string { return showText(s.Print.Destination) },
		usage: "append the counters to `FILE`; or cout (the default), cerr or none",
	},
	{
		name: "print-counter-format", valueType: "string", shape: aText, usual: "normal", needsCounters: true, apply: setFormat,
		show:  func(s *Settings) []string { return showNonZero(s.Print.Format) },
		usage: "print the counters in `FORMAT`: normal (the default), csv, csv-short, json, table or hdr",
	},
	toggle("no-csv-header", "leave the header row out of the CSV formats",
		parseBool, func(s *Settings) *bool { return &s.Print.NoHeader }),
	toggle("print-counter-types", "end each line of the normal format in the kind of its counter",
		parseBool, func(s *Settings) *bool { return &s.Print.Types }),
	toggle("print-counters-locally", "let each locality print its own counters, and add its number to the file's name",
		parseBool, func(s *Settings) *bool { return &s.Print.Locally }),
	{
		name: "stuck-after", valueType: "duration", shape: aText, usual: DefaultStuckAfter.String(), apply: setStuckAfter, show: showStuckAfter,
		usage: "report tasks that have been stuck for `TIME` on standard error (default 10s), or off",
	},
	toggle("explain", "say at exit where the workers' time went, why, and what to try",
		parseBool, func(s *Settings) *bool { return &s.Explain }),
	toggle("list-counters", "list the types of counter at start",
		parseListing, func(s *Settings) *bool { return &s.ListCounters }),
	toggle("list-counter-infos", "list the types of counter at start, with unit, meaning and accuracy",
		parseListing, func(s *Settings) *bool { return &s.ListCounterInfos }),
}

func lookup(name string) *setting {
	if at := slices.IndexFunc(table, func(s *setting) bool { return s.name == name }); at >= 0 {
		return table[at]
	}
	return nil
}

func names() (names []string) {
	for _, s := range table {
		names = append(names, s.name)
	}
	return names
}

func parseBool(value string) (bool, error) {
	on, err := strconv.ParseBool(value)
	if err != nil {
		return false, fmt.Errorf("%s is neither on nor off; give 1, true, 0 or false", text.Quote(value))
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

func setPrintConfig(s *Settings, a assignment) (err error) {
	if s.OnlyPrintConfig = a.value == "only"; s.OnlyPrintConfig {
		a.value = "true"
	}
	if s.PrintConfig, err = parseBool(a.value); err != nil {
		return fmt.Errorf("%w, or only", err)
	}
	return nil
}

func showPrintConfig(s *Settings) []string {
	if s.OnlyPrintConfig {
		return []string{"only"}
	}
	return showNonZero(s.PrintConfig)
}

func parseThreads(value string) (int, error) {
	if value == auto {
		return 0, nil
	}
	return machine.ParseThreads(value)
}

func showThreads(n int) []string {
	switch n {
	case machine.PerCore:
		return []string{"cores"}
	case machine.PerCPU:
		return []string{"all"}
	}
	return showNonZero(n)
}
