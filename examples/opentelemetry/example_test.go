package opentelemetry_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	bridge "go.opentelemetry.io/contrib/bridges/prometheus"
	"go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/counters/prom"
	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
)

func Example() {
	registry := prometheus.NewRegistry()
	registry.MustRegister(prom.NewCollector(counters.Read))
	producer := bridge.NewMetricProducer(bridge.WithGatherer(registry))

	// A service would push: metric.NewPeriodicReader(exporter, metric.WithProducer(producer)).
	reader := metric.NewManualReader(metric.WithProducer(producer))
	provider := metric.NewMeterProvider(metric.WithReader(reader))

	ctx := context.Background()
	var collected metricdata.ResourceMetrics
	if err := errors.Join(work(), reader.Collect(ctx, &collected), provider.Shutdown(ctx)); err != nil {
		log.Fatal(err)
	}
	for _, m := range collected.ScopeMetrics[0].Metrics {
		switch m.Name {
		case "spindle_lock_acquisitions_total":
			point := m.Data.(metricdata.Sum[float64]).DataPoints[0]
			name, _ := point.Attributes.Value("lock")
			fmt.Println("the lock", name.AsString(), "was taken", point.Value, "times")
		case "spindle_user_step_duration_seconds":
			fmt.Println("the histogram has", m.Data.(metricdata.Histogram[float64]).DataPoints[0].Count, "steps")
		}
	}
	// Output:
	// the lock queue was taken 100 times
	// the histogram has 100 steps
}

func work() error {
	rt, err := sched.New(sched.Workers(2))
	if err != nil {
		return err
	}
	queue, steps := lock.NewMutex("queue"), counters.Must(counters.NewTimer("step", "Time of one step."))
	for range 100 {
		err = errors.Join(err, rt.Apply(func(*sched.Task) {
			defer steps.RecordSince(time.Now())
			queue.Lock()
			defer queue.Unlock()
		}))
	}
	return errors.Join(err, rt.Close())
}
