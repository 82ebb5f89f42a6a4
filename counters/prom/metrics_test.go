package prom

import (
	"flag"
	"fmt"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
)

var update = flag.Bool("update", false, "rewrite the tables in docs/exporting.md")

func TestANewTypeGetsAMetricByItself(t *testing.T) {
	assert.Equal(t, []metric{
		{"threads_time_asleep_seconds_total", "/threads/time/asleep", byWorker},
		{"threads_count_hand_offs_total", "/threads/count/hand-offs", byPlace},
		{"locks_count_readers", "/locks/count/readers", byLock},
		{"runtime_pages_bytes", "/runtime/pages", whole},
		{"worker_wakeups_total", "/threads/count/wake-ups", byWorker},
	}, metricsOf([]counters.Type{
		{Name: "/threads/time/asleep", Unit: "ns", Per: "pool, worker", Cumulative: true},
		{Name: "/threads/count/hand-offs", Per: "pool, worker, external", Cumulative: true},
		{Name: "/locks/count/readers", Per: "name"},
		{Name: "/runtime/pages", Unit: "bytes"},
		{Name: "/threads/count/wake-ups", Per: "pool, worker", Cumulative: true},
		{Name: "/threads/idle-rate"},
		{Name: "/user/files"},
	}))
}

func TestNamesEndInTheBaseUnitOfTheirType(t *testing.T) {
	units := map[string]string{}
	for _, typ := range counters.Types() {
		units[typ.Name] = typ.Unit
	}
	for _, m := range metricsOf(counters.Types()) {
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
	for _, m := range metricsOf(counters.Types()) {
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
	for _, m := range metricsOf(counters.Types()) {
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
