package prom

import (
	"flag"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/testing/manual"
)

var update = flag.Bool("update", false, "rewrite the record of metrics, or their list in docs/reference.md")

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

func TestReferenceListsEveryMetric(t *testing.T) {
	byLabels := map[string][]string{}
	for _, m := range metricsOf(counters.Types()) {
		labels := "By " + strings.Join(m.labels, ", ")
		if len(m.labels) == 0 {
			labels = "Without labels"
		}
		byLabels[labels] = append(byLabels[labels], m.name)
	}
	var list strings.Builder
	for _, labels := range slices.Sorted(maps.Keys(byLabels)) {
		fmt.Fprintf(&list, "- %s: `%s`\n", labels, strings.Join(byLabels[labels], "`, `"))
	}
	manual.Generated(t, "../..", "metrics", list.String(), *update)
}
