package prom

import (
	"github.com/prometheus/client_golang/prometheus"

	"github.com/spindle/spindle/internal/measure/hist"
)

// bounds are the buckets' upper ends in seconds. They are the same everywhere,
// so that any histograms can be added.
var bounds = [...]float64{
	1e-6, 2.5e-6, 5e-6, 1e-5, 2.5e-5, 5e-5, 1e-4, 2.5e-4, 5e-4,
	1e-3, 2.5e-3, 5e-3, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 25, 50,
}

// histogram puts each HDR bucket where its highest duration belongs. So a bucket
// of Prometheus's never counts a duration above its bound.
func histogram(desc *prometheus.Desc, counts hist.Counts, labels []string) prometheus.Metric {
	var count uint64
	buckets, open := make(map[float64]uint64, len(bounds)), bounds[:]
	for highest, n := range counts.Buckets() {
		for ; len(open) > 0 && open[0] < inBaseUnit(float64(highest), "ns"); open = open[1:] {
			buckets[open[0]] = count
		}
		count += uint64(n)
	}
	for _, bound := range open {
		buckets[bound] = count
	}
	metric, err := prometheus.NewConstHistogram(desc, count, inBaseUnit(float64(counts.Sum()), "ns"), buckets, labels...)
	if err != nil {
		return prometheus.NewInvalidMetric(desc, err)
	}
	return metric
}
