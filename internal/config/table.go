package config

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/counters/logs"
	"github.com/spindle/spindle/internal/machine"
	"github.com/spindle/spindle/internal/report"
	"github.com/spindle/spindle/internal/text"
)

const (
	configFile    = "config"
	printConfig   = "print-config"
	printCounters = "print-counters"
	destination   = "print-counter-destination"

	auto   = "auto"
	noFile = "none" // a variable cannot say that by being empty
)

// keys returns every setting that has a flag, bound to s. In a usage, a word in
// backquotes names the value.
func (s *Settings) keys() keys {
	p := &s.Print
	all := slices.Concat(keys{
		fileName(configFile, &s.Config, "read settings from the TOML file `FILE`"),
		{name: printConfig, kind: Switch, usual: "false", field: field{s.setPrintConfig, s.getPrintConfig},
			usage: "print each setting and where it came from at start; with =only, do not run the program"},
	}, workerKeys(&s.Threads, &s.Bind, &s.BindTo, &s.Idle), keys{
		{name: "idle-spin", kind: Duration, usual: "50us", field: plain(&s.IdleSpin, parseIdleSpin),
			usage: "between short gaps, spin for `TIME` before sleeping, from 1us to 10ms"},
		toggle("print-bind", &s.PrintBind, "print the CPUs of each worker at start"),
		{name: "explain", kind: Switch, usual: "false", common: true, field: plain(&s.Explain, parseBool),
			usage: "say at exit where the workers' time went, why, and what to try"},
		{name: "measure-span", kind: Switch, usual: "false", field: optional(&s.MeasureSpan, parseBool),
			usage: "measure work and span, which bound the speed-up; it slows short tasks"},
		fileName("timeline", &s.Timeline, "at exit, write what each worker did to `FILE`, as a trace for Perfetto"),
		{name: "stuck-after", kind: Duration, usual: DefaultStuckAfter.String(),
			field: withWords(&s.StuckAfter, parseStuckAfter, map[string]time.Duration{"off": Never}),
			usage: "report tasks that have been stuck for `TIME` on standard error, or off"},
		{name: "annotate-tasks", kind: Switch, usual: "false", field: optional(&s.AnnotateTasks, parseBool),
			usage: "show the names of tasks in profiles and execution traces"},

		{name: printCounters, kind: Switch, usual: "false", common: true,
			field: field{s.setReport, plain(&p.Standard, parseBool).get}, reset: s.dropCounters,
			usage: "print a report of the counters at exit; with =PATTERN, those counters instead"},
		{name: "print-counter", partOf: printCounters, field: s.patterns(false),
			usage: "print the counters that `PATTERN` names at exit; LABEL,PATTERN labels them"},
		{name: "print-counter-reset", partOf: printCounters, field: s.patterns(true),
			usage: "like --print-counter, but each sample of `PATTERN` covers only the time since the one before"},
		{name: "reset-counters", kind: Switch, usual: "false", needsCounters: true, field: plain(&p.ResetAll, parseBool),
			usage: "make each sample of every counter cover only the time since the one before"},
		{name: "print-counter-interval", kind: Duration, usual: "0", needsCounters: true, field: plain(&p.Interval, parseInterval),
			usage: "print the counters at start, every `INTERVAL` (milliseconds, or such as 2s), and at exit"},
		{name: "print-counter-at", usual: "shutdown", needsCounters: true,
			field: field{s.addMoments, s.getMoments}, reset: func() { p.AtStartup, p.NoShutdown = false, false },
			usage: "`WHEN` to print the counters: startup, shutdown or noshutdown"},
		{name: destination, kind: Path, usual: report.Stdout, needsCounters: true,
			notPaths: []string{"-", report.Stdout, report.Stderr, report.Nowhere}, field: checked(&p.Destination, checkDestination),
			usage: "append the counters to `FILE`; or cout, cerr or none"},
		{name: "print-counter-format", usual: "normal", needsCounters: true, field: plain(&p.Format, logs.ParseFormat),
			usage: "print the counters in `FORMAT`: normal, csv, csv-short, json, table or hdr"},
		toggle("no-csv-header", &p.NoHeader, "leave the header row out of the CSV formats"),
		toggle("print-counter-types", &p.Types, "end each line of the normal format in the kind of its counter"),
		toggle("print-counters-locally", &p.Locally, "let each locality print its own counters, and add its number to the file's name"),
		{name: "list-counters", kind: Switch, usual: "false", field: plain(&s.ListCounters, parseListing),
			usage: "list the types of counter at start"},
		{name: "list-counter-infos", kind: Switch, usual: "false", field: plain(&s.ListCounterInfos, parseListing),
			usage: "list the types of counter at start, with unit, meaning and accuracy"},
	})
	for _, row := range slices.Concat(partRows(clockPart), partRows(binderPart), added) {
		all = append(all, row.key(s))
	}
	return all
}

// workerKeys are those that a runtime and a named pool both have.
func workerKeys(threads *int, bind, bindTo, idle *string) keys {
	return keys{
		{name: "threads", kind: Number, usual: auto, common: true,
			field: withWords(threads, machine.ParseThreads, map[string]int{auto: 0, "cores": machine.PerCore, "all": machine.PerCPU}),
			usage: "run `N` workers; or cores or all, for one on each core or CPU"},
		{name: "bind", usual: auto, common: true, list: true, field: checked(bind, machine.CheckBind),
			usage: "pin workers by `MODE`: none, balanced, compact, scatter, numa-balanced, or CPUs such as 0,4-7"},
		{name: "bind-to", usual: "hwthread", field: checked(bindTo, machine.CheckBindTo),
			usage: "let each worker move within its `UNIT`: hwthread, core, l3 or numa"},
		{name: "idle", usual: "adaptive", field: checked(idle, CheckIdle),
			usage: "wait for work in `MODE`: adaptive, spin or sleep"},
	}
}

func toggle(name string, at *bool, usage string) key {
	return key{name: name, kind: Switch, usual: "false", usage: usage, field: plain(at, parseBool)}
}

func fileName(name string, at *string, usage string) key {
	anyName := func(value string) (string, error) { return value, nil }
	return key{name: name, kind: Path, usual: noFile, usage: usage, common: true,
		notPaths: []string{noFile}, field: withWords(at, anyName, map[string]string{noFile: ""})}
}

// CheckIdle returns an error if mode is no way for a worker to wait for work.
func CheckIdle(mode string) error {
	if modes := []string{"adaptive", "spin", "sleep"}; !slices.Contains(modes, mode) {
		return text.NoSuch("idle mode", mode, modes)
	}
	return nil
}

func parseIdleSpin(value string) (time.Duration, error) {
	d, err := time.ParseDuration(value)
	if err != nil || d < time.Microsecond || d > 10*time.Millisecond {
		return 0, fmt.Errorf("%s is not a time from 1µs to 10ms", text.Quote(value))
	}
	return d, nil
}

func parseStuckAfter(value string) (time.Duration, error) {
	d, err := parseDuration(value)
	if err != nil {
		return 0, fmt.Errorf("%w, or off", err)
	}
	var s Settings
	err = s.SetStuckAfter(d)
	return s.StuckAfter, err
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

func (s *Settings) setPrintConfig(value string) (err error) {
	if s.OnlyPrintConfig = value == "only"; s.OnlyPrintConfig {
		value = "true"
	}
	if s.PrintConfig, err = parseBool(value); err != nil {
		return fmt.Errorf("%w, or only", err)
	}
	return nil
}

func (s *Settings) getPrintConfig() []string {
	if s.OnlyPrintConfig {
		return []string{"only"}
	}
	return plain(&s.PrintConfig, parseBool).get()
}

func (s *Settings) setReport(value string) error {
	switch on, err := strconv.ParseBool(value); {
	case err != nil:
		return s.patterns(false).set(value)
	case on:
		s.Print.Standard = true
	default:
		s.dropCounters()
	}
	return nil
}

func (s *Settings) dropCounters() { s.Print.Standard, s.Print.Patterns = false, nil }

// patterns takes NAME or LABEL,NAME. Only a name begins with a slash.
func (s *Settings) patterns(reset bool) field {
	return field{
		set: func(value string) error {
			if value == "" {
				return errors.New("the counter name is empty; give one such as /threads/idle-rate")
			}
			request := counters.Request{Pattern: value, Reset: reset}
			if label, name, found := strings.Cut(value, ",/"); found && !strings.HasPrefix(value, "/") {
				request.Label, request.Pattern = label, "/"+name
			}
			s.Print.Patterns = append(slices.Clip(s.Print.Patterns), report.Pattern{Request: request})
			return nil
		},
		get: func() (values []string) {
			for _, p := range s.Print.Patterns {
				if p.Label != "" {
					p.Pattern = p.Label + "," + p.Pattern
				}
				if p.Reset == reset {
					values = append(values, p.Pattern)
				}
			}
			return values
		},
	}
}

func parseInterval(value string) (time.Duration, error) {
	const least = time.Millisecond // keeps the printer from taking a CPU of its own
	interval, err := time.ParseDuration(value)
	if ms, numberErr := strconv.ParseUint(value, 10, 64); numberErr == nil && ms <= math.MaxInt64/uint64(time.Millisecond) {
		interval, err = time.Duration(ms)*time.Millisecond, nil
	}
	if err != nil || interval != 0 && interval < least {
		return 0, fmt.Errorf("%s is not a valid interval; give whole milliseconds, as in 100, or a duration of %v or more, as in 2.5s", text.Quote(value), least)
	}
	return interval, nil
}

func (s *Settings) addMoments(value string) error {
	for moment := range strings.SplitSeq(value, ",") {
		switch moment {
		case "startup":
			s.Print.AtStartup = true
		case "shutdown", "noshutdown":
			s.Print.NoShutdown = moment == "noshutdown"
		default:
			return text.NoSuch("moment", moment, []string{"startup", "shutdown", "noshutdown"})
		}
	}
	return nil
}

func (s *Settings) getMoments() (moments []string) {
	if s.Print.AtStartup {
		moments = append(moments, "startup")
	}
	if s.Print.NoShutdown {
		moments = append(moments, "noshutdown")
	}
	return moments
}

func checkDestination(value string) error {
	if value == "" {
		return errors.New("the destination is empty; give a file's name, cout, cerr or none")
	}
	return nil
}
