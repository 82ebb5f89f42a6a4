package prom

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
)

var update = flag.Bool("update", false, "rewrite the tables in docs/exporting.md")

// leftOut says which types have no metric, and what to use instead.
var leftOut = []struct{ types, instead string }{
	{"/threads/time/average* /threads/idle-rate /locks/utilization /scheduler/utilization/instantaneous",
		"Divide one metric, or its rate, by another. An average since the start hides what happens now."},
	{"/threads/time/p50 /threads/time/p90 /threads/time/p99* /threads/time/max /*/time/wait-p50 /*/time/wait-p99 /*/time/wait-max",
		"Use `histogram_quantile`."},
	{"/threads/count/instantaneous/all /threadqueue/length",
		"Add `spindle_tasks_active`, `_pending` and `_suspended`, or use the second."},
	{"/*/wait-time/pending", "Watch `spindle_tasks_pending` or `spindle_class_tasks_pending`. A mean since the start cannot be summed or windowed."},
	{"/span/*", "It is for one run of a program, not for a service: use `spindle scale`."},
	{"/threads/count/pending-accesses", "Add `spindle_task_phases_total` and `spindle_worker_queue_misses_total`."},
	{"/runtime/time/cpu-user /runtime/time/cpu-system /runtime/time/gc* /runtime/memory/* /runtime/count/g*",
		"Register client_golang's Go and process collectors."},
	{"/runtime/count/*voluntary-switches /runtime/io/*", "Use an exporter for the container or the host."},
}

func matches(pattern, typeName string) bool {
	return regexp.MustCompile("^" + strings.ReplaceAll(regexp.QuoteMeta(pattern), `\*`, ".*") + "$").MatchString(typeName)
}

func TestNoTypeIsLeftOutSilently(t *testing.T) {
	var excuses []string
	for _, row := range leftOut {
		excuses = append(excuses, strings.Fields(row.types)...)
	}
	types := counters.Types()
	for _, typ := range types {
		exported := slices.ContainsFunc(metrics, func(m metric) bool { return m.typeName == typ.Name })
		excused := slices.ContainsFunc(excuses, func(pattern string) bool { return matches(pattern, typ.Name) })
		assert.NotEqual(t, exported, excused, "%s belongs in exactly one of metrics and leftOut", typ.Name)
	}
	for _, pattern := range excuses {
		assert.True(t, slices.ContainsFunc(types, func(typ counters.Type) bool { return matches(pattern, typ.Name) }), "no type is %s", pattern)
	}
}

func TestNamesEndInTheBaseUnitOfTheirType(t *testing.T) {
	units := map[string]string{}
	for _, typ := range counters.Types() {
		units[typ.Name] = typ.Unit
	}
	for _, m := range metrics {
		unit, known := units[m.typeName]
		assert.True(t, known, m.typeName)
		assert.Equal(t, baseUnit(unit), regexp.MustCompile(`(seconds|bytes|ratio)?$`).FindString(strings.TrimSuffix(m.name, "_total")), m.name)
	}
}

func TestCumulativeTypesAreCounters(t *testing.T) {
	counter := map[string]bool{}
	for _, typ := range counters.Types() {
		counter[typ.Name] = typ.Cumulative
	}
	counter["/locks/count/instances"] = true // it only grows, although a reset leaves it
	for _, m := range metrics {
		assert.Equal(t, counter[m.typeName], strings.HasSuffix(m.name, "_total"), m.name)
	}
}

func TestDocsListEveryMetric(t *testing.T) {
	const (
		page   = "../../docs/exporting.md"
		marker = "<!-- The rest is generated: go test ./counters/prom -run TestDocs -update -->\n"
	)
	have, err := os.ReadFile(page)
	require.NoError(t, err)
	prose, _, found := strings.Cut(string(have), marker)
	require.True(t, found, "%s lacks the line %s", page, marker)

	var want strings.Builder
	want.WriteString(prose + marker + "\n| Metric | Labels | Counter |\n|---|---|---|\n")
	for _, m := range metrics {
		fmt.Fprintf(&want, "| `spindle_%s` | %s | `%s` |\n", m.name, strings.Join(m.labels, ", "), m.typeName+m.parameter)
	}
	want.WriteString("\n| Counters without a metric | Instead |\n|---|---|\n")
	for _, row := range leftOut {
		fmt.Fprintf(&want, "| `%s` | %s |\n", strings.Join(strings.Fields(row.types), "`, `"), row.instead)
	}
	if *update {
		require.NoError(t, os.WriteFile(page, []byte(want.String()), 0o644))
		return
	}
	require.Equal(t, want.String(), string(have), "run go test ./counters/prom -run TestDocs -update")
}
