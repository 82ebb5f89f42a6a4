package prom

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/measure/reading"
	"github.com/spindle/spindle/internal/testing/compat"
)

func TestReleasedMetrics(t *testing.T) {
	facts := []string{"label of a job " + localityLabel}
	metrics := metricsOf(counters.Types())
	for i, f := range families() {
		_, rest, _ := strings.Cut(f.desc.String(), `"`) // a Desc tells its name in no other way
		name, _, _ := strings.Cut(rest, `"`)
		facts = append(facts, fmt.Sprintf("metric %s{%s} is %s%s", name, strings.Join(f.labels, ","), metrics[i].typeName, metrics[i].parameter))
	}
	for _, bound := range bounds {
		facts = append(facts, fmt.Sprint("bucket le=", bound))
	}
	for kind, u := range map[string]reading.UserInfo{
		"count":          {Kind: reading.UserCount},
		"count of bytes": {Kind: reading.UserCount, Unit: "bytes"},
		"gauge":          {Kind: reading.UserGauge},
		"gauge of ms":    {Kind: reading.UserGauge, Unit: "ms"},
		"timer":          {Kind: reading.UserTimer, Unit: "ns"},
	} {
		u.Name = "http/openFiles"
		facts = append(facts, fmt.Sprintf("metric %s is the %s /user/%s", userMetric(&u), kind, u.Name))
	}
	compat.Check(t, "metrics", facts, *update)
}
