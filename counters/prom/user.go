package prom

import (
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/spindle/spindle/internal/measure/reading"
)

// collectUsers sends a series for each of the program's own counters. Different
// names can give one metric (a/b and a-b do), so each series has its counter's
// name as a label, and the oldest counter gives the metric its help.
func collectUsers(out chan<- prometheus.Metric, here *reading.Process) {
	descs := map[string]*prometheus.Desc{}
	for _, p := range here.Each() {
		if here.Localities > 0 {
			collectUsersOf(out, p, descs, []string{"counter", localityLabel})
		} else {
			collectUsersOf(out, p, descs, []string{"counter"})
		}
	}
}

func collectUsersOf(out chan<- prometheus.Metric, p *reading.Process, descs map[string]*prometheus.Desc, labelNames []string) {
	for _, u := range p.Users {
		name := userMetric(u.UserInfo)
		if descs[name] == nil {
			descs[name] = prometheus.NewDesc(name, cmp.Or(u.Help, "One of the program's own counters."), labelNames, nil)
		}
		desc, labels := descs[name], []string{userLabel(u.Name), strconv.Itoa(p.Locality)}[:len(labelNames)]
		switch {
		case u.Absent != "":
		case u.Kind == reading.UserTimer:
			out <- histogram(desc, u.Durations, labels)
		case u.Kind == reading.UserCount:
			out <- scalar(desc, prometheus.CounterValue, inBaseUnit(float64(u.Whole), u.Unit), labels)
		case u.Real != nil:
			out <- scalar(desc, prometheus.GaugeValue, inBaseUnit(*u.Real, u.Unit), labels)
		default:
			out <- scalar(desc, prometheus.GaugeValue, inBaseUnit(float64(u.Whole), u.Unit), labels)
		}
	}
}

// userLabel escapes what labelText leaves escaped.
func userLabel(name string) string {
	quoted := strconv.Quote(name)
	return unquoteQuotes.Replace(quoted[1 : len(quoted)-1])
}

var (
	unquoteQuotes = strings.NewReplacer(`\\`, `\\`, `\"`, `"`)
	separators    = regexp.MustCompile(`[^a-z0-9]+`)
	wordBreaks    = regexp.MustCompile(`([a-z0-9])([A-Z])`)
	notForGauges  = regexp.MustCompile(`_(total|count|sum|bucket|duration_seconds)$`)
)

// userMetric returns the metric's name. Its end tells the kind, because a
// metric with series of two kinds would fail the whole scrape.
func userMetric(u *reading.UserInfo) string {
	name := snakeCase("spindle_user_" + u.Name)
	unit := baseUnit(u.Unit)
	if amount, isRate := strings.CutSuffix(unit, "/s"); isRate {
		unit = amount + "_per_second"
	}
	switch u.Kind {
	case reading.UserTimer:
		return endIn(strings.TrimSuffix(name, "_seconds"), "duration") + "_seconds"
	case reading.UserCount:
		return endIn(strings.TrimSuffix(name, "_total"), snakeCase(unit)) + "_total"
	}
	if name = endIn(name, snakeCase(unit)); notForGauges.MatchString(name) {
		return name + "_now"
	}
	return name
}

func snakeCase(text string) string {
	text = strings.ToLower(wordBreaks.ReplaceAllString(text, "${1}_$2"))
	return strings.Trim(separators.ReplaceAllString(text, "_"), "_")
}

func endIn(name, word string) string {
	if word == "" || strings.HasSuffix(name, "_"+word) {
		return name
	}
	return name + "_" + word
}
