package main

import (
	"fmt"
	"math"
	"slices"
	"strings"
)

// A target is a bound on a figure.
type target struct {
	cases  string // the name of a case, or the part before one of its slashes
	claim  string
	figure figure
	bound  bound
}

type bound struct {
	text  string
	holds func(float64) bool
}

// onlyShown is for a figure that puts the others in perspective.
var onlyShown = bound{text: blank}

type outcome string

const (
	holds       outcome = "holds"
	missed      outcome = "MISSED"
	shown       outcome = "shown"
	notMeasured outcome = "not measured"
)

type verdict struct {
	Case    string   `json:"case"`
	Workers int      `json:"workers,omitempty"`
	Claim   string   `json:"claim"`
	Bound   string   `json:"bound"`
	Value   *float64 `json:"value"`
	Outcome outcome  `json:"outcome"`
}

func judge(targets []target, results []*result) []verdict {
	var verdicts []verdict
	for _, t := range targets {
		before := len(verdicts)
		for _, r := range results {
			verdicts = append(verdicts, t.judgeCase(r)...)
		}
		if len(verdicts) == before {
			verdicts = append(verdicts, t.judge(t.cases, 0, math.NaN()))
		}
	}
	return verdicts
}

func (t *target) judgeCase(r *result) []verdict {
	if !t.covers(r.Name) || !t.figure.cases.includes(r) {
		return nil
	}
	name := r.Name
	if t.figure.cases == wholeWorkload {
		name = r.Workload
	}
	var verdicts []verdict
	for _, workers := range r.Workers {
		if t.figure.workers.includes(workers) {
			verdicts = append(verdicts, t.judge(name, workers, t.figure.value(r, workers)))
		}
	}
	return verdicts
}

func (t *target) judge(caseName string, workers int, value float64) verdict {
	v := verdict{caseName, workers, t.claim, t.bound.text, &value, missed}
	switch {
	case math.IsNaN(value):
		v.Value, v.Outcome = nil, notMeasured
	case math.IsInf(value, 0): // such as an efficiency that is never reached
		v.Value = nil
	case t.bound.holds == nil:
		v.Outcome = shown
	case t.bound.holds(value):
		v.Outcome = holds
	}
	return v
}

func (t *target) covers(caseName string) bool { return strings.HasPrefix(caseName+"/", t.cases+"/") }

// targetsCover reports whether a target rests on a case.
func targetsCover(caseName string) bool {
	return slices.ContainsFunc(targets, func(t target) bool { return t.covers(caseName) })
}

// targetsRead reports whether a target rests on a contender's rows in a case.
func targetsRead(caseName, contenderName string) bool {
	return slices.ContainsFunc(targets, func(t target) bool {
		return t.covers(caseName) && slices.Contains(t.figure.reads, contenderName)
	})
}

func atMost(limit float64) bound {
	return bound{fmt.Sprint("<= ", limit), func(v float64) bool { return v <= limit }}
}

func atLeast(limit float64) bound {
	return bound{fmt.Sprint(">= ", limit), func(v float64) bool { return v >= limit }}
}

func under(limit float64) bound {
	return bound{fmt.Sprint("< ", limit), func(v float64) bool { return v < limit }}
}
