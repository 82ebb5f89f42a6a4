package main

import (
	"fmt"
	"io"
	"math"
	"path/filepath"
	"slices"
	"strings"
)

// A report holds what is scored of the member "report" in the JSON of spindle scale.
type report struct {
	Verdict struct {
		Outcome string
		Gain    float64
	}
	Runs []struct{ Causes []cause }
}

type cause struct {
	Kind  string
	Place struct {
		Function, File string
		Line           int
	}
}

// causes returns those of the run on the most CPUs.
func (r report) causes() []cause {
	if len(r.Runs) == 0 {
		return nil
	}
	return r.Runs[len(r.Runs)-1].Causes
}

func (c cause) accusesProgram() bool {
	return !slices.Contains([]string{"other-process", "cpu-quota", "oversubscribed"}, c.Kind)
}

// A timing holds the suite's own medians, in seconds. One that was not taken is NaN.
type timing struct{ one, many, repaired float64 }

func (t timing) speedUp() float64 { return t.one / t.many }
func (t timing) gain() float64    { return t.many / t.repaired }

// A ratio counts the cases in which something held.
type ratio struct{ held, cases int }

func (r *ratio) add(held bool) bool {
	r.cases++
	if held {
		r.held++
	}
	return held
}

func (r ratio) String() string {
	if r.cases == 0 {
		return "no cases"
	}
	return fmt.Sprintf("%d of %d (%.0f%%)", r.held, r.cases, 100*float64(r.held)/float64(r.cases))
}

// A score sums up one part of the suite.
type score struct {
	function, line, kind ratio // of labels
	accused, cleared     ratio // of healthy programs
	slowerCleared        ratio // of programs that take longer on more CPUs
	unhealthyCleared     ratio
	gains                ratio
	absent               []string
}

// add scores a program's report, and returns what was wrong with it.
func (s *score) add(p program, t timing, r report, cpus int) (faults []string) {
	note := func(wrong bool, fault string) {
		if wrong {
			faults = append(faults, fault)
		}
	}
	cleared := r.Verdict.Outcome == "healthy"
	if t.speedUp() < 1 {
		note(s.slowerCleared.add(cleared), "slows down")
	}
	if len(p.labels) == 0 {
		note(s.accused.add(slices.ContainsFunc(r.causes(), cause.accusesProgram)), "accused")
		s.cleared.add(cleared)
		return faults
	}
	// Whether a few CPUs can use up the memory's bandwidth is up to the machine.
	if p.kinds() == "bandwidth" && t.speedUp() >= 0.85*float64(cpus) {
		s.absent = append(s.absent, p.name)
		return nil
	}
	note(s.unhealthyCleared.add(cleared), "called healthy")
	firstTwo := r.causes()[:min(2, len(r.causes()))]
	for _, l := range p.labels {
		var function, line, kind bool
		for _, c := range firstTwo {
			kind = kind || c.Kind == reportedAs[l.kind]
			if !strings.HasSuffix("/"+filepath.ToSlash(c.Place.File), "/"+p.path()+"/main.go") {
				continue
			}
			for _, m := range l.marks {
				function = function || m.first <= c.Place.Line && c.Place.Line <= m.last
				line = line || c.Place.Line == m.line
			}
		}
		note(!s.function.add(function), fmt.Sprintf("missed %s:%d", l.marks[0].function, l.marks[0].line))
		note(!s.kind.add(kind), "no "+reportedAs[l.kind])
		s.line.add(line)
	}
	if !math.IsNaN(t.gain()) {
		note(!s.gains.add(math.Abs(r.Verdict.Gain/t.gain()-1) <= 0.2), "gain")
	}
	return faults
}

func (s *score) print(w io.Writer) {
	fmt.Fprintln(w, "  right function or line among the first two causes:", s.function)
	fmt.Fprintln(w, "    right line:", s.line)
	fmt.Fprintln(w, "    right kind:", s.kind)
	fmt.Fprintln(w, "  healthy programs accused:", s.accused)
	fmt.Fprintln(w, "    called healthy:", s.cleared)
	fmt.Fprintln(w, "  programs that slow down called healthy:", s.slowerCleared)
	fmt.Fprintln(w, "    all unhealthy programs called healthy:", s.unhealthyCleared)
	fmt.Fprintln(w, "  predicted gain within 20% of the measured one:", s.gains)
	if len(s.absent) > 0 {
		fmt.Fprintln(w, "  not scored, as bandwidth does not limit them on this machine:", strings.Join(s.absent, ", "))
	}
}
