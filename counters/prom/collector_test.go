package prom

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/testutil"
	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	dto "github.com/prometheus/client_model/go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
)

func scrape(t *testing.T, source func() *counters.Snapshot) map[string]*dto.MetricFamily {
	t.Helper()
	registry := prometheus.NewPedanticRegistry()
	require.NoError(t, registry.Register(NewCollector(source)))
	gathered, err := registry.Gather()
	require.NoError(t, err)
	byName := map[string]*dto.MetricFamily{}
	for _, f := range gathered {
		byName[f.GetName()] = f
	}
	return byName
}

// figure is a series' value, or a histogram's sum.
func figure(m *dto.Metric) float64 {
	return m.GetCounter().GetValue() + m.GetGauge().GetValue() + m.GetHistogram().GetSampleSum()
}

// sumBy is PromQL's sum by (label).
func sumBy(f *dto.MetricFamily, label string) map[string]float64 {
	sums := map[string]float64{}
	for _, m := range f.GetMetric() {
		key := ""
		for _, pair := range m.GetLabel() {
			if pair.GetName() == label {
				key = pair.GetValue()
			}
		}
		sums[key] += figure(m)
	}
	return sums
}

func newRuntime(t *testing.T, workers int, opts ...sched.Option) *sched.Runtime {
	rt, err := sched.New(append(opts, sched.Workers(workers))...)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, rt.Close()) })
	return rt
}

// exercise runs named and unnamed tasks that wait for a lock and for a signal,
// and blocks every worker so that a spare runs one too.
func exercise(t *testing.T, rt *sched.Runtime, workers int) {
	mu := lock.NewMutex("queue")
	var released lock.Event
	var wake sync.WaitGroup
	require.NoError(t, rt.Run(t.Context(), func(root *sched.Task) error {
		mu.Lock()
		for _, parent := range []*sched.Task{root, root.Named("parse"), root.Named("parse"), root.Named("store")} {
			parent.Apply(func(*sched.Task) {
				mu.Lock()
				defer mu.Unlock()
				testenv.Burn(50 * time.Microsecond)
			})
		}
		go func() {
			defer released.Set()
			testenv.Await(t, "all wait", func() bool {
				s := rt.Snapshot()
				waiters, _ := s.Value("/locks/count/waiters@queue")
				signalled, _ := s.Value("/waits/count/waiters")
				return waiters == 4 && signalled > 0
			})
		}()
		defer mu.Unlock()
		return released.Wait(root.Context())
	}))
	require.NoError(t, rt.Run(t.Context(), func(root *sched.Task) error {
		wake.Add(workers + 1)
		for range workers + 1 {
			root.Named("block").Apply(func(*sched.Task) { wake.Done(); wake.Wait() })
		}
		return nil
	}))
}

func TestSumsCountEverythingOnce(t *testing.T) {
	first, second := newRuntime(t, 2, sched.Classes(sched.Class{Name: "bulk"})), newRuntime(t, 1)
	exercise(t, first, 2)
	exercise(t, second, 1)
	s := counters.Read()
	got := scrape(t, func() *counters.Snapshot { return s })
	for _, m := range metricsOf(counters.Types()) {
		object, rest, _ := strings.Cut(m.typeName[1:], "/")
		instance := total
		if m.typeName == "/threads/bind/cpu" { // it has no total
			instance = workers
		}
		samples, err := s.Select("/" + object + instance + "/" + rest + m.parameter)
		if err != nil {
			require.ErrorIs(t, err, counters.ErrUnavailable)
			continue
		}
		var want float64
		for _, sample := range samples {
			if sample.Histogram != nil {
				sample.Value *= float64(sample.Histogram.Count())
				want += 0.5e-9 * float64(sample.Histogram.Count()) // the mean is cut to whole nanoseconds
			}
			want += inBaseUnit(sample.Value, sample.Unit)
		}
		require.Contains(t, got, "spindle_"+m.name)
		assert.InDelta(t, want, sumBy(got["spindle_"+m.name], "")[""], 1e-6, m.name)
	}
	require.Positive(t, sumBy(got["spindle_tasks_finished_total"], "worker")["external"])

	problems, err := testutil.CollectAndLint(NewCollector(counters.Read))
	require.NoError(t, err)
	require.Equal(t, []promlint.Problem(nil), problems)
}

func TestLabelsTellThePartsApart(t *testing.T) {
	newRuntime(t, 1)
	rt := newRuntime(t, 2)
	exercise(t, rt, 2)
	require.NoError(t, rt.Close())
	got := scrape(t, rt.Snapshot)
	require.Equal(t, map[string]float64{"parse": 2, "store": 1, "block": 3}, sumBy(got["spindle_named_tasks_finished_total"], "task"))
	require.EqualValues(t, 9, sumBy(got["spindle_tasks_finished_total"], "")[""])
	require.EqualValues(t, 4, sumBy(got["spindle_lock_contentions_total"], "lock")["queue"])
	require.GreaterOrEqual(t, sumBy(got["spindle_named_task_seconds_total"], "task")["parse"], 90e-6)
	require.Len(t, sumBy(got["spindle_worker_seconds_total"], "worker"), 2)
	require.Contains(t, sumBy(got["spindle_worker_seconds_total"], "pool"), "runtime-2")
}

func TestNoCounterFallsAsRuntimesComeAndGo(t *testing.T) {
	highest := map[string]float64{}
	check := func() {
		for name, f := range scrape(t, counters.Read) {
			for _, m := range f.GetMetric() {
				if key := fmt.Sprint(name, m.GetLabel()); m.Gauge == nil {
					require.GreaterOrEqual(t, figure(m), highest[key], key)
					highest[key] = figure(m)
				}
			}
		}
	}
	for _, workers := range []int{3, 1, 2} {
		rt := newRuntime(t, workers)
		check()
		exercise(t, rt, workers)
		check()
		require.NoError(t, rt.Close())
		check()
	}
	require.Greater(t, len(highest), 50)
}

func TestAnyNameIsALabelOfItsOwn(t *testing.T) {
	labels := map[string]string{
		"\xff": `\xff`, "\xfe": `\xfe`, `\xff`: `\\xff`, "\ufffd": "\ufffd", `a,"b"*`: `a,"b"*`, `\,`: `\\,`, `\x22`: `\\x22`,
		"two\nlines": `two\nlines`, "x}/pool#y@z": "x}/pool#y@z", "замок": "замок",
	}
	rt := newRuntime(t, 1)
	require.NoError(t, rt.Run(t.Context(), func(root *sched.Task) error {
		for name := range labels {
			mu, count := lock.NewMutex(name), counters.Must(counters.NewCount(name, "", name))
			t.Cleanup(count.Remove)
			root.Named(name).Apply(func(*sched.Task) {
				mu.Lock()
				defer mu.Unlock()
				count.Inc()
			})
		}
		return nil
	}))
	require.NoError(t, rt.Close())
	got := scrape(t, rt.Snapshot)
	users := &dto.MetricFamily{}
	for name, f := range got {
		if strings.HasPrefix(name, "spindle_user_") {
			users.Metric = append(users.Metric, f.Metric...)
		}
	}
	for _, label := range labels {
		assert.EqualValues(t, 1, sumBy(got["spindle_lock_acquisitions_total"], "lock")[label], label)
		assert.EqualValues(t, 1, sumBy(got["spindle_named_tasks_finished_total"], "task")[label], label)
		assert.EqualValues(t, 1, sumBy(users, "counter")[label], label)
	}
}

func TestUserCounters(t *testing.T) {
	sent := counters.Must(counters.NewCount("http/bytesSent", "KiB", "Sent."))
	busy := counters.Must(counters.NewCount("busy", "ms", ""))
	open := counters.Must(counters.NewGauge("files/count", "", "Open."))
	share := counters.Must(counters.NewGaugeFunc("hit", "%", "Hits.", func() float64 { return 12.5 }))
	broken := counters.Must(counters.NewGaugeFunc("broken", "", "", math.NaN))
	for _, c := range []interface{ Remove() }{sent, busy, open, share, broken} {
		defer c.Remove()
	}
	sent.Add(2)
	busy.Add(1500)
	open.Set(-3)
	require.NoError(t, testutil.CollectAndCompare(NewCollector(counters.Read), strings.NewReader(`
# HELP spindle_user_http_bytes_sent_bytes_total Sent.
# TYPE spindle_user_http_bytes_sent_bytes_total counter
spindle_user_http_bytes_sent_bytes_total{counter="http/bytesSent"} 2048
# HELP spindle_user_busy_seconds_total One of the program's own counters.
# TYPE spindle_user_busy_seconds_total counter
spindle_user_busy_seconds_total{counter="busy"} 1.5
# HELP spindle_user_files_count_now Open.
# TYPE spindle_user_files_count_now gauge
spindle_user_files_count_now{counter="files/count"} -3
# HELP spindle_user_hit_ratio Hits.
# TYPE spindle_user_hit_ratio gauge
spindle_user_hit_ratio{counter="hit"} 0.125
`), "spindle_user_http_bytes_sent_bytes_total", "spindle_user_busy_seconds_total", "spindle_user_files_count_now", "spindle_user_hit_ratio"))
	require.NotContains(t, scrape(t, counters.Read), "spindle_user_broken")
}

func TestUserCountersThatGiveOneMetricNameAllAppear(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(from ...string) string { return from[random.IntN(len(from))] }
	made := 0
	for i := range 400 {
		name, help := pick("a", "A", "é", "total"), fmt.Sprint("Help ", i)
		for range random.IntN(4) {
			name += pick("/", "_", "-") + pick("total", "count", "sum", "bucket", "duration", "seconds", "now")
		}
		var counter interface{ Remove() }
		var err error
		switch unit := pick("", "", "s", "total", "sum", "bytes/s", "é"); i % 3 {
		case 0:
			counter, err = counters.NewCount(name, unit, help)
		case 1:
			counter, err = counters.NewGauge(name, unit, help)
		default:
			counter, err = counters.NewTimer(name, help)
		}
		if err == nil {
			defer counter.Remove()
			made++
		}
	}
	require.Greater(t, made, 200)
	for name, f := range scrape(t, counters.Read) {
		if strings.HasPrefix(name, "spindle_user") {
			made -= len(f.Metric)
		}
	}
	require.Zero(t, made)
}

func TestHistogramsMatchTheDurations(t *testing.T) {
	timer := counters.Must(counters.NewTimer("query", ""))
	defer timer.Remove()
	random := rand.New(rand.NewPCG(3, 4))
	durations, sum := make([]time.Duration, 2000), time.Duration(0)
	for i := range durations {
		durations[i] = time.Duration(math.Pow(10, 13*random.Float64()))
		timer.Record(durations[i])
		sum += durations[i]
	}
	within := func(seconds float64) (n uint64) {
		for _, d := range durations {
			if d.Seconds() <= seconds {
				n++
			}
		}
		return n
	}
	h := scrape(t, counters.Read)["spindle_user_query_duration_seconds"].Metric[0].GetHistogram()
	require.EqualValues(t, len(durations), h.GetSampleCount())
	require.InEpsilon(t, sum.Seconds(), h.GetSampleSum(), 1e-12)
	require.Len(t, h.Bucket, len(bounds))
	for _, b := range h.Bucket {
		assert.LessOrEqual(t, b.GetCumulativeCount(), within(b.GetUpperBound()))
		assert.GreaterOrEqual(t, b.GetCumulativeCount(), within(b.GetUpperBound()*0.992))
	}
}
