package explain

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/counters/logs"
)

const (
	nanosecond = 1e-9
	maxWorkers = 1 << 20
)

// figures holds the counters of one run, with times in seconds.
type figures struct {
	source string
	input  int

	locality int
	members  []*figures // the localities, if these are the figures of several

	totals   map[key]float64
	byWorker map[key]map[worker]float64
	byPool   map[string]map[key]float64
	latest   float64 // timestamp

	workers    int
	wall, task float64

	// What the process spent before its runtime started and after it closed.
	wallOutside, cpuOutside float64
}

type key struct {
	kind, name string
	named      bool
}

type worker struct {
	pool  string
	index int
}

// read returns nil if the input tells too little to split any time.
func read(in Input, index int) *figures {
	byLocality := map[int][]counters.Sample{}
	for _, sample := range in.Samples {
		if name, err := logs.SplitName(sample.Name); err == nil {
			byLocality[name.Locality] = append(byLocality[name.Locality], sample)
		}
	}
	var members []*figures
	for _, locality := range slices.Sorted(maps.Keys(byLocality)) {
		if f := readLocality(Input{Source: in.Source, Samples: byLocality[locality]}, index); f.frame() {
			f.locality, members = locality, append(members, f)
		}
	}
	switch len(members) {
	case 0:
		return nil
	case 1:
		f := members[0]
		if p := in.Process; p.valid() && p.Wall > f.wall {
			f.wallOutside = p.Wall - f.wall
			f.cpuOutside = max(0, min(p.CPU-f.get("/runtime/time/cpu-user")-f.get("/runtime/time/cpu-system"), f.wallOutside*float64(f.workers)))
		}
		return f
	}
	return joined(members)
}

func readLocality(in Input, index int) *figures {
	f := &figures{source: in.Source, input: index, totals: map[key]float64{}, byWorker: map[key]map[worker]float64{}}
	f.byPool = map[string]map[key]float64{}
	for _, sample := range in.Samples {
		name, err := logs.SplitName(sample.Name)
		value := sample.Value
		if err != nil || name.External || name.Base != "" || !(value >= 0 && value <= math.MaxInt64) {
			continue
		}
		if strings.Contains(name.Type, "/time/") || strings.Contains(name.Type, "/sites/") { // CSV has no units
			value *= nanosecond
		}
		f.latest = max(f.latest, sample.Time.Seconds())
		switch k := (key{name.Type, name.Parameter, name.Named}); {
		case name.Worker >= 0:
			if f.byWorker[k] == nil {
				f.byWorker[k] = map[worker]float64{}
			}
			f.byWorker[k][worker{name.Pool, name.Worker}] = value
		case name.Pool != "":
			if f.byPool[name.Pool] == nil {
				f.byPool[name.Pool] = map[key]float64{}
			}
			f.byPool[name.Pool][k] = value
		default:
			f.totals[k] = value
		}
	}
	f.addUpPools()
	f.addUpWorkers()
	return f
}

// addUpWorkers supplies the totals of a log that has only the workers' lines.
func (f *figures) addUpWorkers() {
	for _, kind := range []string{"time/cumulative", "time/cumulative-overhead", "time/overall", "count/cumulative"} {
		if each := f.each("/threads/" + kind); len(each) > 0 && len(each) == f.workersSeen() && !f.has("/threads/"+kind) {
			f.totals[key{kind: "/threads/" + kind}] = sum(each)
		}
	}
	if each := f.each("/threads/idle-rate"); len(each) > 0 && len(each) == f.workersSeen() && !f.has("/threads/idle-rate") {
		f.totals[key{kind: "/threads/idle-rate"}] = sum(each) / float64(len(each))
	}
}

func (f *figures) workersSeen() (n int) {
	for _, values := range f.byWorker {
		n = max(n, len(values))
	}
	return n
}

// frame finds the workers, the wall time and the task time from whichever
// counters there are.
func (f *figures) frame() bool {
	task, hasTask := f.totals[key{kind: "/threads/time/cumulative"}]
	if !hasTask && f.has("/threads/time/average", "/threads/count/cumulative") {
		task, hasTask = f.get("/threads/time/average")*f.tasks(), true
	}
	busyShare := 1 - f.get("/threads/idle-rate")/10000
	hasRate := f.has("/threads/idle-rate") && busyShare >= 0
	overall := f.get("/threads/time/overall")
	switch {
	case overall > 0 || !hasTask:
	case f.has("/threads/time/cumulative-overhead"):
		overall = task + f.get("/threads/time/cumulative-overhead")
	case hasRate && busyShare > 0:
		overall = task / busyShare
	}
	workers := f.get("/scheduler/count/workers")
	if workers == 0 && f.has("/threads/time/overhead/no-work") {
		workers = float64(f.workersSeen()) // after a reset, the timestamp is not the wall time
	}
	if workers == 0 && overall > 0 && f.latest > 0 {
		workers = math.Round(overall / f.latest)
	}
	if workers = max(workers, float64(f.workersSeen())); workers < 1 || workers > maxWorkers {
		return false
	}
	f.workers = int(workers)
	if f.wall = f.latest; overall > 0 && (f.latest == 0 || f.has("/threads/time/overall") || overall/workers < 0.9*f.latest) {
		f.wall = overall / float64(f.workers)
	}
	if !hasTask && hasRate {
		task, hasTask = busyShare*f.total(), true
	}
	f.task = min(task, f.total())
	return hasTask && f.wall > 0
}

func (f *figures) total() float64   { return float64(f.workers) * f.wall }
func (f *figures) elapsed() float64 { return f.wall + f.wallOutside }
func (f *figures) tasks() float64   { return f.get("/threads/count/cumulative") }

func (f *figures) waitsForSignals() (count float64) {
	for _, step := range f.ranked("/waits/count/waited") {
		count += step.Time
	}
	return count
}

// phases counts the times that a task was started or resumed.
func (f *figures) phases() float64 { return max(f.tasks(), f.get("/threads/count/cumulative-phases")) }

func (f *figures) measuredSpan() bool { return f.get("/span/time/span") > 0 }

// get returns 0 for a counter that is absent.
func (f *figures) get(kind string) float64      { return f.totals[key{kind: kind}] }
func (f *figures) at(kind, name string) float64 { return f.totals[key{kind, name, true}] }

func (f *figures) has(kinds ...string) bool {
	return !slices.ContainsFunc(kinds, func(kind string) bool {
		_, found := f.totals[key{kind: kind}]
		return !found
	})
}

// each returns the figure of each worker, the smallest first.
func (f *figures) each(kind string) []float64 {
	return slices.Sorted(maps.Values(f.byWorker[key{kind: kind}]))
}

// ranked returns the names that have a time of this kind, the longest first.
func (f *figures) ranked(kind string) (steps []Step) {
	for k, value := range f.totals {
		if k.kind == kind && k.named && value > 0 {
			steps = append(steps, Step{k.name, value})
		}
	}
	sortSteps(steps)
	return steps
}

func sortSteps(steps []Step) {
	slices.SortFunc(steps, func(a, b Step) int { return cmp.Or(cmp.Compare(b.Time, a.Time), cmp.Compare(a.Name, b.Name)) })
}

// locks returns every lock that was used, the worst first.
func (f *figures) locks() (locks []Lock) {
	names := map[string]bool{}
	for _, kind := range []string{"idle-caused", "wait", "hold"} {
		for _, step := range f.ranked("/locks/time/" + kind) {
			names[step.Name] = true
		}
	}
	heldAt, waitedAt := f.sites("/locks/sites/hold"), f.sites("/locks/sites/wait")
	for name := range names {
		locks = append(locks, Lock{
			Name: name, HeldAt: heldAt[name], WaitedAt: waitedAt[name],
			Cost: f.at("/locks/time/idle-caused", name), Wait: f.at("/locks/time/wait", name), Hold: f.at("/locks/time/hold", name),
			Acquired: int64(f.at("/locks/count/acquired", name)), Contended: int64(f.at("/locks/count/contended", name)),
			Instances: max(1, int64(f.at("/locks/count/instances", name))),
		})
	}
	slices.SortFunc(locks, func(a, b Lock) int {
		return cmp.Or(cmp.Compare(b.Cost, a.Cost), cmp.Compare(b.Wait, a.Wait), cmp.Compare(b.Hold, a.Hold), cmp.Compare(a.Name, b.Name))
	})
	return locks
}

func (f *figures) sites(kind string) map[string][]Site {
	const separator = " at "
	sites := map[string][]Site{}
	for _, step := range f.ranked(kind) {
		if cut := strings.LastIndex(step.Name, separator); cut >= 0 {
			sites[step.Name[:cut]] = append(sites[step.Name[:cut]], Site{step.Name[cut+len(separator):], step.Time})
		}
	}
	return sites
}

func sum(values []float64) (total float64) {
	for _, value := range values {
		total += value
	}
	return total
}

// ratio returns 0 in place of a figure that JSON cannot hold.
func ratio(a, b float64) float64 {
	if r := a / b; !math.IsInf(r, 0) && !math.IsNaN(r) {
		return r
	}
	return 0
}
