package config

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/counters/logs"
	"github.com/spindle/spindle/internal/report"
	"github.com/spindle/spindle/internal/text"
)

// minInterval keeps the printer from taking a CPU of its own.
const minInterval = time.Millisecond

func setReport(s *Settings, a assignment) error {
	switch on, err := strconv.ParseBool(a.value); {
	case err != nil:
		return addPattern(s, a)
	case on:
		s.Print.Standard = true
	default:
		dropCounters(s)
	}
	return nil
}

// addPattern takes NAME or LABEL,NAME. Only a name begins with a slash.
func addPattern(s *Settings, a assignment) error {
	if a.value == "" {
		return errors.New("the counter name is empty; give one such as /threads/idle-rate")
	}
	request := counters.Request{Pattern: a.value, Reset: a.setting.name == printCounterReset}
	if label, name, found := strings.Cut(a.value, ",/"); found && !strings.HasPrefix(a.value, "/") {
		request.Label, request.Pattern = label, "/"+name
	}
	s.Print.Patterns = append(s.Print.Patterns, report.Pattern{Request: request, Source: cmp.Or(a.source, "option "+a.setting.name)})
	return nil
}

func setInterval(s *Settings, a assignment) error {
	interval, err := time.ParseDuration(a.value)
	if ms, numberErr := strconv.ParseUint(a.value, 10, 64); numberErr == nil && ms <= math.MaxInt64/uint64(time.Millisecond) {
		interval, err = time.Duration(ms)*time.Millisecond, nil
	}
	if err != nil || interval != 0 && interval < minInterval {
		return fmt.Errorf("%s is not a valid interval; give whole milliseconds, as in 100, or a duration of %v or more, as in 2.5s",
			text.Quote(a.value), minInterval)
	}
	s.Print.Interval = interval
	return nil
}

func addMoments(s *Settings, a assignment) error {
	for moment := range strings.SplitSeq(a.value, ",") {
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

func setDestination(s *Settings, a assignment) error {
	if s.Print.Destination = a.value; a.value == "" {
		return errors.New("the destination is empty; give a file's name, cout, cerr or none")
	}
	return nil
}

func setFormat(s *Settings, a assignment) (err error) {
	s.Print.Format, err = logs.ParseFormat(a.value)
	return err
}

// checkSomethingToPrint refuses a flag that would have no effect, as HPX does. A
// variable is let be, since it may be set for a whole session.
func checkSomethingToPrint(s Settings, flags []assignment) error {
	var idle error
	for _, a := range flags {
		switch {
		case s.Print.Wanted() || a.setting.name == printCounters: // which may have switched printing off
			return nil
		case a.setting.needsCounters && idle == nil:
			idle = fmt.Errorf("%s: no counter was asked for; add --print-counters or --print-counter=NAME", a.source)
		}
	}
	return idle
}

func dropCounters(s *Settings) { s.Print.Standard, s.Print.Patterns = false, nil }

func dropMoments(s *Settings) { s.Print.AtStartup, s.Print.NoShutdown = false, false }

func showPatterns(resetting bool) func(*Settings) []string {
	return func(s *Settings) (values []string) {
		for _, p := range s.Print.Patterns {
			switch {
			case p.Reset != resetting:
			case p.Label != "":
				values = append(values, p.Label+","+p.Pattern)
			default:
				values = append(values, p.Pattern)
			}
		}
		return values
	}
}

func showMoments(s *Settings) (moments []string) {
	if s.Print.AtStartup {
		moments = append(moments, "startup")
	}
	if s.Print.NoShutdown {
		moments = append(moments, "noshutdown")
	}
	return moments
}
