package explain_test

import (
	"maps"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/counters/explain"
)

var (
	locked = healthy.computing(1100 * ms).with(run{
		lockIdle: 860 * ms, "/locks/time/idle-caused@a at b": 850 * ms, "/locks/time/wait@a at b": 900 * ms, "/locks/time/hold@a at b": 880 * ms,
		"/locks/count/acquired@a at b": 1000, "/locks/count/contended@a at b": 900,
		"/locks/sites/hold@a at b at x.go:7": 880 * ms, "/locks/sites/wait@a at b at y.go:9": 900 * ms,
		"/locks/time/idle-caused@minor": 10 * ms, "/locks/time/wait@minor": 5000 * ms, "/locks/time/hold@minor": 110 * ms,
	})
	// Eight workers, most of them without a task, beside a lock that is always held.
	backedUp = locked.computing(1100 * ms).with(run{
		workers: 8, cpus: 8, maxProcs: 8, overall: 8000 * ms, lockIdle: 2300 * ms, noWork: 4590 * ms,
		"/locks/time/idle-caused@a at b": 2290 * ms, "/locks/time/wait@a at b": 5500 * ms, "/locks/time/hold@a at b": 970 * ms,
	})
	halfIdle  = healthy.computing(1400 * ms).with(run{noWork: 590 * ms})
	offCPU    = healthy.with(run{cpu: 1200 * ms, processCPU: 1205 * ms})
	fourOnOne = healthy.with(run{workers: 4, overall: 4000 * ms, task: 3900 * ms, cpu: 990 * ms, processCPU: 1000 * ms, maxProcs: 1, cpus: 8})
	collected = offCPU.with(run{processCPU: 1900 * ms, outside: 700 * ms, delay: 300 * ms, "/runtime/time/gc": 800 * ms, "/runtime/time/gc-assist": 150 * ms})
	alone     = healthy.computing(1960 * ms).with(run{workers: 1, overall: 1980 * ms, noWork: 10 * ms}).without(tail1)
	spanned   = run{"/span/time/work": 1100 * ms, "/span/time/span": 55 * ms, "/span/time/span@parse": 40 * ms}
	tiny      = healthy.with(run{tasks: 30e6, task: 1660 * ms, scheduling: 310 * ms})
)

var cases = map[string]struct {
	run  run
	want string
}{
	"busy":                       {healthy, "healthy"},
	"busy, unpinned":             {healthy.unpinned(), "healthy"},
	"a little idle":              {healthy.computing(1830 * ms), "healthy"},
	"waits that cost nothing":    {healthy.with(run{"/locks/time/wait@q": 9000 * ms}), "healthy"},
	"a quota that is not met":    {healthy.with(run{"/runtime/cpu-quota": 40000}), "healthy"},
	"collected on a spare CPU":   {healthy.with(run{cpus: 4, maxProcs: 4, processCPU: 2600 * ms, "/runtime/time/gc": 600 * ms}), "healthy"},
	"a lock":                     {locked, "lock"},
	"a lock, unpinned":           {locked.unpinned(), "lock"},
	"a lock that is never free":  {backedUp, "lock"},
	"a lock that is half free":   {backedUp.with(run{"/locks/time/hold@a at b": 500 * ms}), "serial"},
	"a lock that readers share":  {backedUp.with(run{"/locks/count/contended@a at b": 20}), "serial"},
	"a serial phase":             {halfIdle.with(run{longest: 600 * ms}), "serial"},
	"a cap":                      {halfIdle.with(run{"/classes/time/held-back@io": 550 * ms, "/classes/count/limit@io": 1}), "class-limit"},
	"a cap that is seldom met":   {halfIdle.with(run{"/classes/time/held-back@io": 20 * ms, "/classes/count/limit@io": 1}), "serial"},
	"a chain at the end":         {halfIdle.with(run{tail1: 580 * ms}), "serial"},
	"one task in all":            {healthy.computing(995 * ms).with(run{longest: 995 * ms, tail1: 995 * ms}), "serial"},
	"all idle at the end":        {halfIdle.with(run{longest: 300 * ms, tail0: 290 * ms, tail1: 290 * ms}), "serial"},
	"a long task at the end":     {halfIdle.with(run{longest: 600 * ms, tail1: 580 * ms}), "long-task"},
	"tiny tasks":                 {tiny, "small-tasks"},
	"tiny tasks, with the span":  {tiny.with(spanned), "healthy"},
	"a producer of tiny tasks":   {halfIdle.with(run{tasks: 3e6, "/threads/count/stolen-to-pending": 1e6, "/threads/time/spinning": 500 * ms, cpu: 1910 * ms}), "small-tasks"},
	"garbage of tiny tasks":      {collected.with(run{tasks: 10e6, "/runtime/memory/allocated": 640e6}), "small-tasks"},
	"a chain of tiny tasks":      {healthy.computing(950 * ms).with(run{tasks: 10e6, scheduling: 50 * ms}), "serial"},
	"sleep":                      {offCPU.with(run{seen: 80}), "blocking"},
	"sleep, by its switches":     {offCPU.with(run{switches: 900}), "blocking"},
	"sleep, seen unpinned":       {offCPU.unpinned().with(run{seen: 80, preempted: 300}), "blocking"},
	"sleep beside an idler":      {healthy.with(run{task: 1500 * ms, noWork: 490 * ms, cpu: 1000 * ms, processCPU: 1005 * ms, delay: 0, seen: 0, stolen: 0}), "blocking"},
	"sleep, crowded, unpinned":   {fourOnOne.unpinned().with(run{maxProcs: 2, processCPU: 210 * ms, seen: 900}), "blocking"},
	"sleep and a hypervisor":     {offCPU.with(run{seen: 80, stolen: 150 * ms}), "blocking"},
	"off a CPU, with no sign":    {offCPU.with(run{switches: 200}), "cannot-decide"},
	"no sign, unpinned":          {offCPU.unpinned().with(run{preempted: 5}), "cannot-decide"},
	"off a CPU, seen once":       {offCPU.with(run{seen: 1, stolen: 0}), "cannot-decide"},
	"a hypervisor":               {offCPU.with(run{seen: 0, stolen: 750 * ms}), "healthy"},
	"a hypervisor, unpinned":     {offCPU.unpinned().with(run{seen: 0, stolen: 750 * ms}), "healthy"},
	"a greedy hypervisor":        {healthy.with(run{cpu: 700 * ms, stolen: 1250 * ms}), "cannot-decide"},
	"idle while one is robbed":   {healthy.with(run{task: 1700 * ms, noWork: 290 * ms, cpu: 1400 * ms, processCPU: 1405 * ms, stolen: 300 * ms}), "cannot-decide"},
	"a slow start":               {healthy.computing(64 * ms).with(run{overall: 80 * ms, scheduling: ms, noWork: 15 * ms, tasks: 100}), "cannot-decide"},
	"a little set-up, and noise": {healthy.with(run{task: 1800 * ms, noWork: 190 * ms, cpu: 1590 * ms, processCPU: 1595 * ms, delay: 50 * ms}), "cannot-decide"},
	"a neighbour, none seen":     {offCPU.unpinned().with(run{waits: 600, seen: 0}), "other-process"},
	"sleep, unpinned":            {offCPU.unpinned().with(run{waits: 3000}), "blocking"},
	"sleep, with spares":         {offCPU.with(run{"/threads/count/spares": 3, delay: 500 * ms, outside: 600 * ms}), "blocking"},
	"sleep on many workers":      {fourOnOne.with(run{maxProcs: 2, cpus: 2, cpu: 200 * ms, processCPU: 210 * ms, seen: 900}), "blocking"},
	"a neighbour":                {offCPU.with(run{delay: 760 * ms}), "other-process"},
	"a neighbour, unpinned":      {offCPU.unpinned().with(run{preempted: 300}), "other-process"},
	"either, unpinned":           {offCPU.unpinned().with(run{waits: 600}), "cannot-decide"},
	"our own goroutines":         {offCPU.with(run{delay: 760 * ms, outside: 750 * ms}), "oversubscribed"},
	"GOMAXPROCS=1":               {fourOnOne, "oversubscribed"},
	"GOMAXPROCS=1, unpinned":     {fourOnOne.unpinned(), "oversubscribed"},
	"one CPU":                    {fourOnOne.with(run{maxProcs: 4, cpus: 1, delay: 2900 * ms}), "oversubscribed"},
	"a quota":                    {offCPU.with(run{delay: 760 * ms, "/runtime/cpu-quota": 12000, "/runtime/time/throttled": 600 * ms}), "cpu-quota"},
	"garbage":                    {collected, "gc"},
	"garbage, unpinned":          {collected.unpinned(), "gc"},
	"too short":                  {locked.with(run{overall: 10 * ms}), "cannot-decide"},
	"no CPU times":               {healthy.unpinned().without(processCPU), "cannot-decide"},
	"no parts of overhead":       {locked.without(lockIdle), "cannot-decide"},
	"no counters":                {run{}, "cannot-decide"},
}

func TestEachCauseIsToldApart(t *testing.T) {
	for name, c := range cases {
		report := explained(t, c.run)
		assert.Equal(t, c.want, answer(report), "%s\n%s", name, report)
	}
}

// The name of each directory is the answer for the logs in it. The suite in
// bench/planted saves its runs in that way.
func TestRecordedRuns(t *testing.T) {
	paths, err := filepath.Glob("testdata/recorded/*/*.txt")
	require.NoError(t, err)
	require.NotEmpty(t, paths)
	for _, path := range paths {
		report := explainedFiles(t, path)
		assert.Equal(t, filepath.Base(filepath.Dir(path)), answer(report), "%s\n%s", path, report)
	}
}

func TestALockComesWithItsLinesAndItsBound(t *testing.T) {
	report := explained(t, locked)
	require.Len(t, report.Runs[0].Causes, 1)
	assert.Equal(t, "a at b", report.Runs[0].Causes[0].Where)
	assert.Contains(t, report.String(), "Held until the unlock at x.go:7 (880 ms).\n   Waited for at y.go:9 (900 ms).")
	assert.InDelta(t, 1.25, report.Bound.SpeedUp(64), 0.01)
	assert.InDelta(t, 10, report.Bound.SpeedUpWithoutLock(64), 0.01)

	assert.InDelta(t, 5, explained(t, locked.with(run{"/locks/count/instances@a at b": 4})).Bound.SpeedUp(64), 0.01)
	assert.Equal(t, "minor", explained(t, locked.with(run{"/locks/count/contended@a at b": 0})).Bound.Lock, "readers share it")
	assert.Nil(t, explained(t, healthy).Bound)
}

func TestTheSpanBoundsButIsNotTimed(t *testing.T) {
	report := explained(t, locked.with(spanned).with(run{overall: 9000 * ms}), locked)
	require.Len(t, report.Runs, 1)
	assert.Equal(t, []int{1, 1}, []int{report.Runs[0].Repeats, report.Runs[0].Input})
	assert.Contains(t, report.String(), "Parallelism 20.0: 1.1 s of work over a span of 55 ms.\nCritical path: parse 73%, (unnamed tasks) 27%.\n")
	assert.Contains(t, report.String(), `without the lock "a at b", 10.0.`)
	free := explained(t, healthy.with(spanned)).Bound
	assert.InDeltaSlice(t, []float64{8, 20}, []float64{free.SpeedUp(8), free.SpeedUp(64)}, 1e-9)
}

func TestSeveralRuns(t *testing.T) {
	report := explained(t, healthy.with(run{overall: 7000 * ms}), alone, healthy, healthy.with(run{overall: 1990 * ms}))
	two := report.Runs[1]
	assert.Equal(t, "healthy", answer(report))
	assert.Equal(t, 3, two.Repeats)
	assert.InDeltaSlice(t, []float64{0.995, 1, 3.5, 1.98, 0.99}, []float64{two.WallMin, two.Wall, two.WallMax, two.SpeedUp, two.Efficiency}, 1e-9)

	report = explained(t, healthy, alone.computing(1000*ms).with(run{overall: 1020 * ms}), run{})
	assert.Equal(t, "interference", answer(report))
	assert.Contains(t, report.String(), "1.9 times as long")
	assert.Contains(t, report.Notes[0], "Run 3 is left out")
}

func TestASmallSlowdownCountsOnlyWhenRepeated(t *testing.T) {
	faster := alone.computing(1700 * ms).with(run{overall: 1720 * ms})
	assert.Equal(t, "healthy", answer(explained(t, healthy, faster)))
	assert.Equal(t, "interference", answer(explained(t, healthy, healthy, healthy, faster, faster, faster)))
	robbed := healthy.with(run{stolen: 260 * ms})
	assert.Equal(t, "healthy", answer(explained(t, robbed, robbed, robbed, faster, faster, faster)), "stolen time was booked as CPU time")
}

func TestTheSpanIsAskedForOnlyIfNoRunHasIt(t *testing.T) {
	assert.Contains(t, explained(t, halfIdle).String(), "--measure-span")
	report := explained(t, halfIdle, halfIdle.with(spanned))
	assert.NotContains(t, report.String(), "--measure-span")
	assert.Equal(t, "parse", report.Runs[0].Causes[0].Where)
	assert.NotContains(t, explained(t, alone.with(spanned)).String(), "--measure-span")
}

func TestHeavyAllocationNamesTheCollectorFirst(t *testing.T) {
	assert.Equal(t, "healthy", answer(explainedFiles(t, "testdata/recorded/healthy/loop.1.0.txt")))
	for _, program := range []string{"garbage", "buffers"} { // that loop, with allocation
		causes := explainedFiles(t, "testdata/recorded/gc/"+program+".1.0.txt").Runs[0].Causes
		require.NotEmpty(t, causes)
		assert.Equal(t, explain.Collector, causes[0].Kind)
		for _, c := range causes {
			assert.NotContains(t, []explain.Kind{explain.LockWait, explain.SmallTasks}, c.Kind)
		}
	}
}

// This run of a healthy program stood still for a fifth of its time, and its log lacks /runtime/time/stolen.
func TestAStallIsNoProofOfBlocking(t *testing.T) {
	assert.Equal(t, "cannot-decide", answer(explainedFiles(t, "testdata/stalled.txt")))
}

func TestOversubscribedWorkersAreNotCalledBusy(t *testing.T) {
	assert.InDelta(t, 1, explained(t, fourOnOne).Runs[0].Busy, 0.05)
}

func TestNamesStayText(t *testing.T) {
	report := explained(t, halfIdle.with(run{lockIdle: 590 * ms, `/locks/time/idle-caused@\x1b[2J\n`: 590 * ms, `/locks/sites/hold@\x1b[2J\n at \u202e:1`: ms}))
	assert.Equal(t, "\x1b[2J\n", report.Runs[0].Causes[0].Where)
	assert.Contains(t, report.Verdict.Summary, `the lock "\x1b[2J\n"`)
	assert.Contains(t, report.String(), `Held until the unlock at \u202e:1`)
}

func TestTheSlowdownThatWasMailedToHPX(t *testing.T) {
	const dir = "../../../shared/data/hpx-logs/"
	if _, err := os.Stat(dir); err != nil {
		require.NotEqual(t, "true", os.Getenv("CI"), "CI needs", dir)
		t.Skip("needs", dir)
	}
	report := explainedFiles(t, dir+"slowdown-as-mailed.txt")
	t.Log("\n", report)
	assert.Equal(t, report.String(), explainedFiles(t, dir+"slowdown-8.txt", dir+"slowdown-1.txt", dir+"slowdown-2.txt").String())
	require.Len(t, report.Runs, 3)
	for i, want := range [][]float64{{1, 2.015, 0.95}, {2, 1.815, 1.11}, {8, 4.597, 0.90}} {
		r := report.Runs[i]
		assert.InDeltaSlice(t, want, []float64{float64(r.Workers), r.Wall, r.Busy}, 0.005)
	}
	assert.Equal(t, "cannot-decide", answer(report))
	for _, conclusion := range []string{
		"4.16 s in tasks + 32.6 s = 8 × 4.6 s", "ns a task", "99.7% of the overhead on 8 is idleness", "Between 0.90 and 1.11 workers are busy",
		"work that slows other work down", "2.5 times as long", "a lock or at a serial chain of tasks; these counters cannot tell which",
	} {
		assert.Contains(t, report.String(), conclusion)
	}
	assert.Contains(t, explainedFiles(t, dir+"slowdown-8.txt").Verdict.Summary, "0.90 of 8 workers")
}

func TestAnyFiguresGiveASoundReport(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	names := slices.Sorted(maps.Keys(cases))
	for range 300 {
		runs := make([]run, 1+random.IntN(3))
		for i := range runs {
			r := cases[names[random.IntN(len(names))]].run.with(nil)
			for _, name := range slices.Sorted(maps.Keys(r)) {
				if odd := []float64{0, -1, 1, 1e18, math.NaN(), math.Inf(1), r[name] * 3 * random.Float64()}; random.IntN(8) == 0 {
					r[name] = odd[random.IntN(len(odd))]
				} else if random.IntN(20) == 0 {
					delete(r, name)
				}
			}
			runs[i] = r
		}
		explained(t, runs...)
	}
}

func TestEveryPatternIsKnown(t *testing.T) {
	_, err := counters.Read().Select(explain.Patterns()...)
	assert.NotErrorIs(t, err, counters.ErrUnknown)
}

func TestABusyMachineIsNotBlamedOnTheCollector(t *testing.T) {
	starved := healthy.with(run{cpu: 130 * ms, processCPU: 170 * ms, outside: 40 * ms, delay: 1400 * ms, "/runtime/time/gc": 600 * ms})
	report := explained(t, starved)
	assert.Equal(t, "other-process", answer(report))
	assert.Contains(t, report.String(), "took at most 170 ms of CPU")
}
