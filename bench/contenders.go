package main

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spindle/spindle/bench/internal/gopeers"
	"github.com/spindle/spindle/bench/internal/work"
)

type role int

const (
	peer      role = iota // another runtime; the fastest one is a yardstick
	own                   // Spindle, in some form
	reference             // shows what the machine can do
)

// byKind holds a remark for each kind of job that needs one.
type byKind map[work.Kind]string

// A contender is a row of the tables.
type contender struct {
	name string
	role role

	// Either starters implements it in Go, or program names a native peer that implements kinds.
	starters work.Starters
	program  string
	kinds    []work.Kind

	onRequest bool // runs only the cases that name it
	untimed   bool // its starters run in a build with timing off
	remote    bool // it implements kinds, as several processes of the program in remote/
	oneWorker bool // measured once, and shown in every table
	copies    bool // each worker does the whole job, so a time is divided by their number

	note      string // shown beside every row
	notes     byKind // shown beside the rows of one kind
	unable    byKind // why it cannot run a kind
	optional  byKind // why a default run can spare the time
	unwritten string // why it has no form of the other kinds
}

const (
	spindleName    = "spindle"
	copiesName     = "serial-copies"
	serialName     = "serial"
	floorName      = "floor"
	goroutinesName = "goroutines"
)

var (
	nestingKinds  = []work.Kind{work.Tree, work.UTS, work.Grain, work.Queens}
	spawningKinds = slices.Concat(nestingKinds, []work.Kind{work.Flat, work.Outside, work.Chain, work.Locks})
	nativeKinds   = slices.Concat(spawningKinds, []work.Kind{
		work.Fib, work.Skynet, work.Loop, work.SmallLoop, work.Matmul, work.Sort, work.RoundTrip,
	})

	nativeNotes = byKind{
		work.UTS: "OpenSSL SHA-1", work.Outside: "the producer is one more thread", work.Matmul: "vector instructions",
	}
	callerWorks = byKind{work.RoundTrip: "the caller may run the task itself"}
	holdsThread = byKind{work.Suspended: waitHoldsThread, work.Sleepers: waitHoldsThread}

	sameAsGoroutines = byKind{
		work.Locks: "goroutines and sync.Mutex again",
		work.Grain: goroutinesAgain, work.Alloc: goroutinesAgain, work.Queens: goroutinesAgain, work.Sleepers: goroutinesAgain,
	}

	// notCompared says why no other peer has a form of a kind, whatever its own reason.
	notCompared = byKind{
		work.Alloc:       "this measures Go's collector",
		work.SortPattern: "this checks Spindle's sort against its own time on random input",
		work.Halves:      "this checks a promise of Spindle's",
		work.Mutex:       "this compares Go's mutexes",
		work.MutexInTask: "this compares Go's mutexes",
	}
)

const (
	waitHoldsThread = "a waiting task keeps its thread"
	goroutinesAgain = "goroutines again, behind a wrapper"
	spawnOnly       = "written only for the workloads that spawn and forget"
)

var contenders = []*contender{
	{
		name: serialName, role: reference, starters: gopeers.Serial(), oneWorker: true,
		note: "plain calls", notes: byKind{work.Sort: "slices.Sort", work.SortPattern: "slices.Sort"},
	},
	{
		name: copiesName, role: reference, starters: gopeers.SerialCopies(), copies: true,
		note: "an independent serial run on each worker; time per run",
	},
	{
		name: floorName, role: reference, starters: gopeers.Floors(), oneWorker: true, note: "no runtime",
		notes: byKind{work.Tree: "allocates and calls each closure", work.Skynet: "allocates each closure and a cell for its result"},
	},
	{name: goroutinesName, starters: gopeers.Goroutines.Starters(), notes: byKind{
		work.UTS: "crypto/sha1, as in every Go row", work.Fib: "one goroutine a fork", work.Suspended: "blocked on a channel",
		work.Loop: "one equal chunk a worker", work.SmallLoop: "one equal chunk a worker",
		work.Sort: "quicksort's first levels, then slices.Sort",
	}},
	{
		name: "errgroup", starters: gopeers.Errgroup.Starters(), optional: sameAsGoroutines, unwritten: goroutinesAgain,
		notes: byKind{work.SmallLoop: "one Go an item"},
	},
	{name: "conc", starters: gopeers.Conc.Starters(), optional: sameAsGoroutines, unwritten: goroutinesAgain},
	{
		name: "ants", starters: gopeers.Ants.Starters(), optional: sameAsGoroutines, unwritten: spawnOnly,
		note: "unbounded: a bounded pool deadlocks on nested submits",
	},
	{
		name: "pond", starters: gopeers.Pond.Starters(), optional: sameAsGoroutines, unwritten: spawnOnly,
		unable: byKind{work.Sleepers: "a sleeping task keeps its place in the pool"},
	},
	{name: "rayon", program: "rayon", kinds: nativeKinds, unable: holdsThread, notes: merged(
		byKind{
			work.Fib: "join", work.Skynet: "a parallel iterator, split down to single children",
			work.Loop: "par_iter_mut", work.SmallLoop: "par_iter_mut", work.Sort: "par_sort_unstable", work.RoundTrip: "install",
		},
		nativeNotes, forAll(nestingKinds, "one scope"),
	)},
	{name: "rayon-nested", program: "rayon", kinds: nestingKinds, notes: nativeNotes, note: "each parent waits in its own scope"},
	{name: "tbb", program: "tbb", kinds: nativeKinds, unable: holdsThread, notes: merged(
		byKind{work.Fib: "parallel_invoke", work.Loop: "parallel_for", work.SmallLoop: "parallel_for", work.Sort: "parallel_sort"},
		nativeNotes, callerWorks, forAll(nestingKinds, "one task_group"),
	)},
	{name: "tbb-nested", program: "tbb", kinds: nestingKinds, notes: nativeNotes, note: "each parent waits for its own task_group"},
	{name: "taskflow", program: "taskflow", kinds: nativeKinds, unable: holdsThread, notes: merged(
		byKind{work.Fib: "task groups", work.Skynet: "task groups", work.Loop: "for_each_index", work.SmallLoop: "for_each_index"},
		nativeNotes, forAll(nestingKinds, "silent_async on the executor"),
	)},
	{name: "taskflow-nested", program: "taskflow", kinds: nestingKinds, notes: nativeNotes, note: "each parent waits for its own task group"},
	{
		name: "openmp", program: "openmp", kinds: nativeKinds,
		notes: merged(
			byKind{work.Loop: "static if even, else guided", work.Sort: "libstdc++'s parallel mode"}, nativeNotes, callerWorks,
			forAll(append([]work.Kind{work.Fib, work.Skynet}, spawningKinds...), "runs tasks inline once its queue is long"),
		),
		unable: merged(holdsThread, byKind{work.Outside: "takes no tasks from outside a parallel region"}),
	},
	{
		name: "hpx", program: "hpx", kinds: spawningKinds, notes: nativeNotes, note: "no stack guard pages",
		optional: forAll([]work.Kind{work.Grain, work.Queens}, "slow, and tree shows its cost a task"), unwritten: spawnOnly,
	},
}

func forAll(kinds []work.Kind, remark string) byKind {
	remarks := byKind{}
	for _, kind := range kinds {
		remarks[kind] = remark
	}
	return remarks
}

func merged(sets ...byKind) byKind {
	remarks := byKind{}
	for _, set := range sets {
		for kind, remark := range set {
			remarks[kind] = joinRemarks(remarks[kind], remark)
		}
	}
	return remarks
}

func joinRemarks(remarks ...string) string {
	return strings.Join(slices.DeleteFunc(remarks, func(remark string) bool { return remark == "" }), "; ")
}

func (c *contender) implements(kind work.Kind) bool {
	return c.starters[kind] != nil || slices.Contains(c.kinds, kind)
}

// whyUnwritten returns the reason for a kind that the contender does not implement.
// It is empty for a mere variant of another contender, which gets no row.
func (c *contender) whyUnwritten(kind work.Kind) string {
	if c.role != peer || !c.implements(work.Flat) {
		return ""
	}
	return cmp.Or(notCompared[kind], c.unwritten)
}

// enters reports whether the contender has a row in the tables of a kind.
func (c *contender) enters(kind work.Kind) bool {
	return c.implements(kind) || c.unable[kind] != "" || c.whyUnwritten(kind) != ""
}

func findContender(name string) *contender {
	for _, c := range contenders {
		if c.name == name {
			return c
		}
	}
	return nil
}
