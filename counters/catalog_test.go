package counters_test

import (
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/measure/reading"
)

func TestEveryFormula(t *testing.T) {
	// The figures of the total, of each worker and of the external line, as far
	// as the type has them.
	want := map[string][]float64{
		"/threads/time/overall":                  {15000, 10000, 5000},
		"/threads/time/cumulative":               {10000, 9000, 1000},
		"/threads/time/cumulative-overhead":      {5000, 1000, 4000},
		"/threads/time/overhead/scheduling":      {150, 100, 50},
		"/threads/time/overhead/locks":           {2300, 300, 2000},
		"/threads/time/overhead/no-work":         {2550, 600, 1950},
		"/threads/time/spinning":                 {650, 250, 400},
		"/threads/time/idle-tail":                {930, 30, 900},
		"/threads/time/parked":                   {4200, 650, 3550},
		"/threads/time/cpu-user":                 {10300, 9100, 1200},
		"/threads/time/cpu-system":               {100, 70, 30},
		"/threads/time/average":                  {250, 300, 100},
		"/threads/time/average-overhead":         {125, 33, 400},
		"/threads/time/average-phase":            {166, 200, 66},
		"/threads/time/average-phase-overhead":   {83, 22, 266},
		"/threads/time/p50":                      {10, 10, 30},
		"/threads/time/p90":                      {20, 20, 30},
		"/threads/time/p99":                      {30, 20, 50},
		"/threads/time/p99.9":                    {40, 20, 50},
		"/threads/time/max":                      {50, 20, 50},
		"/threads/time/histogram":                {14, 13, 31},
		"/locks/time/wait-histogram":             {7},
		"/waits/time/wait-histogram":             {9},
		"/threads/time/run-queue-delay":          {165, 77, 88},
		"/threads/wait-time/pending":             {200, 300, 50},
		"/threads/count/pending-accesses":        {87, 59, 28},
		"/threads/count/pending-misses":          {27, 14, 13},
		"/threads/count/context-switches":        {42, 19, 23},
		"/scheduler/count/workers":               {2},
		"/threads/idle-rate":                     {3333, 1000, 8000},
		"/threads/count/cumulative":              {40, 30, 10},
		"/threads/count/cumulative-phases":       {60, 45, 15},
		"/threads/count/inlined":                 {570, 500, 70},
		"/threads/count/cancelled":               {16, 12, 4},
		"/threads/count/seen-blocked":            {0},
		"/runtime/time/stolen":                   {119},
		"/parcels/count/nats/sent":               {301},
		"/parcels/count/nats/received":           {311},
		"/data/count/nats/sent":                  {302},
		"/data/count/nats/received":              {312},
		"/messages/count/nats/sent":              {303},
		"/messages/count/nats/received":          {313},
		"/serialize/count/nats/sent":             {304},
		"/serialize/count/nats/received":         {314},
		"/data/time/nats/sent":                   {305},
		"/data/time/nats/received":               {315},
		"/serialize/time/nats/sent":              {306},
		"/serialize/time/nats/received":          {316},
		"/parcelqueue/length/send":               {307},
		"/parcelqueue/length/receive":            {317},
		"/network/count/served":                  {328},
		"/network/time/served":                   {329},
		"/network/count/refused":                 {327},
		"/network/count/localities":              {1},
		"/network/count/calls":                   {321},
		"/network/time/calls":                    {322},
		"/network/count/room":                    {323},
		"/network/time/room":                     {324},
		"/network/count/collectives":             {325},
		"/network/time/collectives":              {326},
		"/threads/count/spares":                  {0},
		"/threads/count/stolen-to-pending":       {8, 2, 6},
		"/threads/count/stolen-from-pending":     {6, 5, 1},
		"/threads/count/wake-ups":                {11, 3, 8},
		"/threads/count/instantaneous/active":    {1, 1, 0},
		"/threads/count/instantaneous/pending":   {48, 7, 1, 40},
		"/threads/count/instantaneous/suspended": {9, 0, 0, 9},
		"/threads/count/instantaneous/all":       {58, 8, 1, 49},
		"/threads/bind/cpu":                      {4, 6},
		"/threadqueue/length":                    {48, 7, 1, 40},
		"/scheduler/utilization/instantaneous":   {50},
		"/runtime/uptime":                        {2.015078},
		"/runtime/time/cpu-user":                 {100},
		"/runtime/time/cpu-system":               {101},
		"/runtime/time/cpu-outside-workers":      {102},
		"/runtime/count/voluntary-switches":      {103},
		"/runtime/count/involuntary-switches":    {104},
		"/runtime/time/throttled":                {105},
		"/runtime/time/gc":                       {106},
		"/runtime/time/gc-assist":                {107},
		"/runtime/time/gc-idle":                  {108},
		"/runtime/time/gc-pause":                 {109},
		"/runtime/count/gc-cycles":               {110},
		"/runtime/memory/allocated":              {111},
		"/runtime/io/read_bytes_issued":          {112},
		"/runtime/io/write_bytes_issued":         {113},
		"/runtime/io/read_syscalls":              {114},
		"/runtime/io/write_syscalls":             {115},
		"/runtime/io/read_bytes_transferred":     {116},
		"/runtime/io/write_bytes_transferred":    {117},
		"/runtime/io/write_bytes_cancelled":      {118},
		"/runtime/memory/resident":               {120},
		"/runtime/memory/virtual":                {121},
		"/runtime/memory/heap":                   {122},
		"/runtime/memory/stacks":                 {123},
		"/runtime/count/goroutines":              {124},
		"/runtime/count/gomaxprocs":              {125},
		"/runtime/count/cpus":                    {126},
		"/runtime/cpu-quota":                     {127},
		"/locks/time/wait":                       {3883, 850, 3000, 33},
		"/locks/time/wait-hottest-instance":      {3823},
		"/locks/time/hold":                       {8500},
		"/locks/utilization":                     {8500},
		"/locks/time/idle-caused":                {2300, 300, 2000},
		"/locks/time/wait-p50":                   {5},
		"/locks/time/wait-p99":                   {25},
		"/locks/time/wait-max":                   {30},
		"/locks/count/acquired":                  {420},
		"/locks/count/contended":                 {106},
		"/locks/count/waiters":                   {2},
		"/locks/sites/wait":                      {0},
		"/locks/sites/hold":                      {0},
		"/locks/count/permits":                   {0},
		"/locks/count/instances":                 {4},
		"/waits/time/wait":                       {8500, 0, 8000, 500},
		"/waits/time/wait-p50":                   {7},
		"/waits/time/wait-p99":                   {17},
		"/waits/time/wait-max":                   {27},
		"/classes/time/cumulative":               {10000, 9000, 1000},
		"/classes/wait-time/pending":             {200, 300, 50},
		"/classes/count/cumulative":              {40, 30, 10},
		"/classes/count/instantaneous/pending":   {48},
		"/classes/count/instantaneous/workers":   {3},
		"/classes/count/limit":                   {9},
		"/classes/time/held-back":                {640},
		"/span/time/work":                        {9000},
		"/span/time/span":                        {1200},
		"/span/parallelism":                      {750},
		"/waits/count/waited":                    {200},
		"/waits/count/waiters":                   {7},
	}
	s := snapshotOf(withClasses(twoWorkers()))
	var listed []string
	for _, typ := range counters.Types() {
		listed = append(listed, typ.Name)
		var got []float64
		for _, sample := range selected(t, s, typ.Name) {
			got = append(got, sample.Value)
			assert.Equal(t, typ.Unit, sample.Unit, sample.Name)
			assert.Equal(t, sample.Value, value(t, s, sample.Name), sample.Name)
		}
		if figures, known := want[typ.Name]; known { // a new type needs no row here
			assert.Equal(t, figures, got, typ.Name)
		}
	}
	assert.Subset(t, listed, slices.Collect(maps.Keys(want)))
}

func TestOneLockHasItsOwnFigures(t *testing.T) {
	s := snapshotOf(twoWorkers())
	for name, want := range map[string]float64{
		"/locks/time/wait@queue":                                    3733,
		"/locks{locality#0/worker-thread#1}/time/wait@queue":        3000,
		"/locks{locality#0/pool#default}/time/wait@queue":           3700,
		"/locks{locality#0/external/total}/time/wait@queue":         33,
		"/locks{locality#0/external/total}/time/wait@cache":         0,
		"/locks/time/idle-caused@queue":                             2200,
		"/locks{locality#0/worker-thread#0}/time/idle-caused@cache": 100,
		"/locks/utilization@queue":                                  7500,
		"/locks/time/wait-p99@queue":                                15,
		"/locks/count/acquired@c*":                                  20,
		"/waits/time/wait@done":                                     8500,
	} {
		assert.Equal(t, want, value(t, s, name), name)
	}
}

func TestTotalsAreTheSumOfTheirPrintedParts(t *testing.T) {
	s := snapshotOf(withClasses(withNames()))
	sum := func(samples []counters.Sample) (total float64) {
		for _, sample := range samples {
			total += sample.Value
		}
		return total
	}
	for _, typ := range counters.Types() {
		isRatio := slices.ContainsFunc([]string{"average", "p5", "p9", "max", "rate", "/scheduler", "bind", "histogram", "wait-time"},
			func(word string) bool { return strings.Contains(typ.Name, word) })
		if isRatio {
			continue
		}
		if strings.Contains(typ.Per, "worker") {
			for _, instance := range []string{"/total", "/pool#default", "/pool#runtime-6"} {
				lines := selected(t, s, at(instance, typ.Name))
				assert.Equal(t, lines[0].Value, sum(lines[1:]), lines[0].Name)
			}
		}
		if strings.Contains(typ.Per, "name") && !strings.HasPrefix(typ.Name, "/threads") { // not every task has a name
			assert.Equal(t, value(t, s, typ.Name), sum(selected(t, s, at("/total/total", typ.Name)+"@*")), typ.Name)
		}
	}
	assert.Equal(t, 11.0, value(t, s, "/locks{locality#0/external}/time/wait"), "the second pool's wait is its own")
}

func TestABacklogOfCenturiesKeepsItsMeanWait(t *testing.T) {
	const tasks = 1e9 // that each waited for a minute
	backlog := snapshotOf(&reading.Process{Pools: []reading.Pool{{
		Name: "default", Workers: []reading.Worker{{QueueWait: tasks * float64(time.Minute), Dequeued: tasks}},
	}}})
	assert.Equal(t, float64(time.Minute), value(t, backlog, "/threads/wait-time/pending"))
}

func TestRatiosAtTheirLimits(t *testing.T) {
	const year = int64(365 * 24 * time.Hour)
	fresh := snapshotOf(&reading.Process{
		Pools: []reading.Pool{{Name: "default", Workers: make([]reading.Worker, 1)}},
		Locks: []reading.Lock{{Name: "a", Hold: 5, Instances: 1}},
	})
	old := snapshotOf(&reading.Process{
		To:    4 * year,
		Pools: []reading.Pool{{Name: "default", Workers: []reading.Worker{{Times: reading.Times{Task: year, NoWork: 3 * year}}}}},
		Locks: []reading.Lock{
			{Name: "half", Hold: 2 * year, Instances: 1},
			{Name: "overshoot", Hold: 5 * year, Instances: 1},
			{Name: "shared", Hold: 9 * year, Instances: 2},
		},
	})
	assert.Equal(t, 10000.0, value(t, fresh, "/threads/idle-rate"))
	assert.Zero(t, value(t, fresh, "/threads/time/average"))
	assert.Zero(t, value(t, fresh, "/locks/utilization"))
	assert.Equal(t, 7500.0, value(t, old, "/threads/idle-rate"))
	assert.Equal(t, 5000.0, value(t, old, "/locks/utilization@half"))
	assert.Equal(t, 10000.0, value(t, old, "/locks/utilization@overshoot"))
	assert.Equal(t, 20000.0, value(t, old, "/locks/utilization@shared"))
}

func TestEveryTypeIsDescribed(t *testing.T) {
	for _, typ := range counters.Types() {
		require.Regexp(t, `^[A-Za-z].*\.$`, typ.Meaning, typ.Name)
		require.Regexp(t, `^(exact|sampled)`, typ.Accuracy, typ.Name)
	}
}

func TestFiguresOfTheProcessOverASpan(t *testing.T) {
	earlier, later := twoWorkers(), twoWorkers()
	later.To++
	later.System.Set(reading.GCCycles, 500, nil)
	later.System.Set(reading.HeapBytes, 7, nil)
	earlier.System.Set(reading.Throttled, 0, errors.New("no cgroup"))
	span := snapshotOf(later).Since(snapshotOf(earlier))
	assert.Equal(t, 390.0, value(t, span, "/runtime/count/gc-cycles"))
	assert.Equal(t, 7.0, value(t, span, "/runtime/memory/heap"))
	_, err := span.Value("/runtime/time/throttled")
	assert.ErrorIs(t, err, counters.ErrUnavailable)
	assert.ErrorContains(t, err, "no cgroup")
}

func TestAnUntimedPoolHasNoTimesAndNoTaskCounts(t *testing.T) {
	p := twoPools()
	p.Pools[0].Untimed = true
	s := snapshotOf(p)
	for _, name := range []string{
		"/threads/idle-rate", "/threads/time/p99", "/threads/count/cumulative", "/locks/time/idle-caused",
		"/threads{locality#0/external}/count/cumulative", "/scheduler/utilization/instantaneous",
	} {
		_, err := s.Value(name)
		assert.ErrorIs(t, err, counters.ErrUnavailable, name)
		assert.ErrorContains(t, err, "notiming", name)
	}
	assert.Equal(t, 1000.0, value(t, s, "/threads{locality#0/pool#runtime-6}/count/cumulative"))
	assert.Equal(t, 51.0, value(t, s, "/threadqueue/length"))

	var text strings.Builder
	_, err := s.WriteTo(&text)
	assert.ErrorContains(t, err, "notiming")
	assert.Contains(t, text.String(), "/time/wait@queue")
	assert.NotContains(t, text.String(), "pool#default")
}

func TestHistogramsAreSelectedOnlyByName(t *testing.T) {
	s := snapshotOf(twoWorkers())
	for _, sample := range selected(t, s, "/*") {
		assert.Nil(t, sample.Histogram, sample.Name)
	}
	samples := selected(t, s, "/*{locality#0/total/total}/*histogram")
	require.Len(t, samples, 3)
	tasks := samples[1]
	assert.Equal(t, map[int64]int64{10: 600, 20: 350, 30: 45, 40: 4, 50: 1}, maps.Collect(tasks.Histogram.Buckets()))
	assert.Equal(t, []int64{1000, 14560, 50, 30},
		[]int64{tasks.Histogram.Count(), tasks.Histogram.Sum(), tasks.Histogram.Max(), tasks.Histogram.Percentile(99)})
	assert.Equal(t, "/threads{locality#0/total/total}/time/histogram,1,2.015078,[s],0:60:20:0:0:0:600:0:0:350:0:0:0:45:0:0:4:0:0:1:0:0:0,[ns]", tasks.String())
}

// A reset takes all of a cumulative figure away, and leaves a level alone.
func TestCumulativeTypesAreThoseThatAResetEmpties(t *testing.T) {
	later := twoWorkers()
	later.To++
	whole := snapshotOf(withClasses(later))
	rest := whole.Since(snapshotOf(withClasses(twoWorkers())))
	ofInterval := regexp.MustCompile(`average|p\d\d|max|rate|histogram|hottest|wait-time|^/locks/utilization|parallelism`)
	for _, typ := range counters.Types() {
		all, left := selected(t, whole, typ.Name)[0], selected(t, rest, typ.Name)[0]
		if all.Value != 0 {
			emptied := left.Value == 0
			assert.Equal(t, emptied && !ofInterval.MatchString(typ.Name), typ.Cumulative, typ.Name)
		}
		assert.Equal(t, typ.Cumulative, all.Cumulative, typ.Name)
	}
}

func TestANamesPartOfTheSpanIsNotCumulative(t *testing.T) {
	p := twoWorkers()
	p.Pools[0].Span.ByName = map[string]int64{"parse": 5}
	assert.False(t, selected(t, snapshotOf(p), "/span/time/span@parse")[0].Cumulative)
}

func TestAWorkerThatFoundNothingHasAsManyAccessesAsMisses(t *testing.T) {
	s := snapshotOf(&reading.Process{Pools: []reading.Pool{{Name: "default", Workers: []reading.Worker{{Misses: 3}}}}})
	assert.Equal(t, 3.0, value(t, s, "/threads/count/pending-accesses"))
}

func TestEachDerivedTypeShowsAFormThatWorks(t *testing.T) {
	fill := strings.NewReplacer(",...", "", "NAME", "/runtime/uptime", "interval", "1h", "window", "5", "reset.", "0")
	require.Len(t, counters.DerivedTypes(), 20)
	for _, typ := range counters.DerivedTypes() {
		_, form, _ := strings.Cut(typ.Meaning, ": ")
		reader, err := counters.NewReader(counters.Read, counters.Request{Pattern: fill.Replace(form)})
		require.NoError(t, err, typ.Name)
		samples, err := reader.Read()
		reader.Close()
		require.NoError(t, err, typ.Name)
		assert.Len(t, samples, 1, typ.Name)
	}
}

func TestEachClassHasItsOwnFigures(t *testing.T) {
	p := withClasses(twoPools())
	s := snapshotOf(p)
	for name, want := range map[string]float64{
		"/classes/time/cumulative@bulk":                           7000,
		"/classes/time/cumulative@default":                        8000, // the second pool has no other
		"/classes{locality#0/pool#default}/count/cumulative@bulk": 11,
		"/classes/wait-time/pending@bulk":                         400,
		"/classes/count/instantaneous/pending@bulk":               17,
		"/classes/count/instantaneous/workers@bulk":               2,
	} {
		assert.Equal(t, want, value(t, s, name), name)
	}
	assert.Contains(t, report(t, p), "/classes{locality#0/total/total}/count/cumulative@bulk,1,2.015078,[s],11\n")
}
