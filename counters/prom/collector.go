// Package prom gives Spindle's counters to Prometheus.
//
//	prometheus.MustRegister(prom.NewCollector(counters.Read))
//	http.Handle("/metrics", promhttp.Handler())
//
// Times are in seconds. A metric has a series for each part and none for their
// total, so that sum() counts nothing twice. docs/monitoring.md has some
// queries, and docs/reference.md lists the metrics.
package prom

// Reading order: metrics.go (which counter becomes which metric), collector.go
// (labels and values), user.go (the program's own counters).

import (
	"errors"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/measure/hist"
	"github.com/spindle/spindle/internal/measure/reading"
)

// NewCollector returns a collector that takes one snapshot from source for each
// scrape. With [counters.Read] it covers the whole process, and no counter falls
// when a runtime closes. With a runtime's Snapshot method it covers that runtime.
// In a program that runs under cluster.Main, every series has the label "locality".
//
// The program's own counters come and go, so the collector is what client_golang
// calls unchecked: registering two in one registry fails only at the scrape.
func NewCollector(source func() *counters.Snapshot) prometheus.Collector {
	if source == nil {
		panic("prom: NewCollector needs a source, such as counters.Read")
	}
	return &collector{source, families(), families(localityLabel)}
}

type collector struct {
	source       func() *counters.Snapshot
	alone, inJob []family
}

func (*collector) Describe(chan<- *prometheus.Desc) {}

func (c *collector) Collect(out chan<- prometheus.Metric) {
	snapshot := c.source()
	process, families := reading.Open(snapshot), c.alone
	if process.Localities > 0 {
		families = c.inJob
	}
	for _, f := range families {
		// What is unavailable here has no series, and the rest is still returned.
		samples, err := snapshot.Select(f.patterns...)
		if errors.Is(err, counters.ErrUnknown) {
			out <- prometheus.NewInvalidMetric(f.desc, err)
		}
		for _, s := range samples {
			if s.Histogram == nil {
				out <- scalar(f.desc, f.valueType, inBaseUnit(s.Value, s.Unit), f.labelValues(s.Name))
			} else if s.Histogram.Count() > 0 { // most locks are never contended, and a histogram is 27 series
				out <- histogram(f.desc, hist.Open(s.Histogram), f.labelValues(s.Name))
			}
		}
	}
	collectUsers(out, process)
}

func scalar(desc *prometheus.Desc, valueType prometheus.ValueType, value float64, labels []string) prometheus.Metric {
	metric, err := prometheus.NewConstMetric(desc, valueType, value, labels...)
	if err != nil {
		return prometheus.NewInvalidMetric(desc, err)
	}
	return metric
}

// labelValues takes a sample's labels from its name, which has the form
// /object{locality#L/pool#P/worker-thread#N}/counter@name.
func (f family) labelValues(name string) []string {
	name, parameter, _ := strings.Cut(name, "@")
	instance, _, _ := strings.Cut(name, "}")
	var site string
	if at := strings.LastIndex(parameter, " at "); at >= 0 && slices.Contains(f.labels, siteLabel) {
		parameter, site = parameter[:at], parameter[at+len(" at "):]
	}
	values := make([]string, len(f.labels))
	for i, label := range f.labels {
		switch label {
		case localityLabel:
			_, rest, _ := strings.Cut(instance, "{locality#")
			values[i], _, _ = strings.Cut(rest, "/")
		case poolLabel:
			_, rest, _ := strings.Cut(instance, "/pool#")
			values[i], _, _ = strings.Cut(rest, "/")
		case workerLabel:
			values[i] = "external"
			if _, number, found := strings.Cut(instance, "/worker-thread#"); found {
				values[i] = number
			}
		case siteLabel:
			values[i] = labelText.Replace(site)
		default:
			values[i] = labelText.Replace(parameter)
		}
	}
	return values
}

// labelText undoes the escapes that only the counters' grammar needs. Those of
// backslashes, invalid UTF-8 and control characters stay, so that every name
// gives a valid label, and no two give the same.
var labelText = strings.NewReplacer(`\\`, `\\`, `\,`, `,`, `\*`, `*`, `\x22`, `"`)
