package counters

import (
	"maps"
	"slices"

	"github.com/spindle/spindle/internal/measure/reading"
)

// A Type describes one type of counter.
type Type struct {
	Name     string // such as /threads/idle-rate
	Unit     string // as in a [Sample]
	Per      string // what it can be split by, such as "pool, worker"; "" if by nothing
	Meaning  string
	Accuracy string // begins with "exact" or "sampled"

	// Cumulative says that the figure is a running sum: it never falls, and the
	// figures of consecutive intervals add up to that of the whole. Levels, rates,
	// averages and maxima are not cumulative.
	Cumulative bool
}

// Types lists every type of counter, related ones together. A type is listed
// even where it is unavailable. The program's own counters come last. Each name
// is a pattern as it stands, unlike those of [DerivedTypes].
func Types() []Type {
	kinds := slices.Concat(catalog, currentUserKinds())
	types := make([]Type, len(kinds))
	for i, k := range kinds {
		types[i] = Type{Name: k.name, Unit: k.unit, Per: k.per(), Meaning: k.meaning, Accuracy: k.accuracy, Cumulative: k.cumulative}
	}
	return types
}

// DerivedTypes lists the operations of /arithmetics and /statistics, under HPX's
// names for them. Each needs other counters to work on, as its Meaning shows.
func DerivedTypes() (types []Type) {
	add := func(name, accuracy, meaning string) {
		types = append(types, Type{Name: name, Unit: "from its operands", Meaning: meaning, Accuracy: accuracy})
	}
	for _, word := range slices.Sorted(maps.Keys(operations)) {
		name := arithmeticsObject + "/" + word
		add(name, "exact, if its operands are", "The result of "+word+" on other counters: "+name+"@NAME,NAME,...")
	}
	for _, word := range slices.Sorted(maps.Keys(summaries)) {
		const form = statisticsObject + "{NAME}/"
		add(statisticsObject+"/"+word, "sampled", "The "+word+" of all samples of a counter: "+form+word+"@interval,reset.")
		add(statisticsObject+"/"+rollingPrefix+word, "sampled",
			"The "+word+" of the latest samples of a counter: "+form+rollingPrefix+word+"@interval,window,reset.")
	}
	return types
}

// A kind is a row of the catalog: a Type, and how to read it.
type kind struct {
	family
	name, unit        string
	read              formula
	accuracy, meaning string
}

// A family is what types with the same instances and parameters share.
type family struct {
	scope        scope
	needsWorkers bool
	cumulative   bool
	lacks        func(counter) error                   // why a counter has no figure, if that can happen
	rows         func(*reading.Process) []reading.Lock // the locks or signals that it covers, if any

	byTaskName bool
	onSpan     bool              // the names are those on the critical path
	onClasses  bool              // the names are those of classes
	histogram  distribution      // what its samples carry, if they are histograms
	user       *reading.UserInfo // set for the types of a user's counter
}

// summed marks a type as cumulative.
func (f family) summed() family {
	f.cumulative = true
	return f
}

func (f family) carrying(of distribution) family {
	f.histogram = of
	return f
}

func (f family) takesName() bool { return f.rows != nil || f.byTaskName }

// names returns what @ chooses from.
func (f family) names(p *reading.Process) (names []string) {
	if f.onSpan {
		return spanNames(p)
	}
	if f.onClasses {
		return classNames(p)
	}
	if f.byTaskName {
		return taskNames(p)
	}
	if f.rows != nil {
		for _, row := range f.rows(p) {
			names = append(names, row.Name)
		}
	}
	return names
}

func taskNames(p *reading.Process) (names []string) {
	for at := range p.Pools {
		pool := &p.Pools[at]
		names = slices.AppendSeq(names, maps.Keys(pool.External.Named))
		for i := range pool.Workers {
			names = slices.AppendSeq(names, maps.Keys(pool.Workers[i].Named))
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (f family) per() string {
	switch {
	case !f.takesName():
		return f.scope.per
	case f.scope.per == "":
		return "name"
	}
	return "name, " + f.scope.per
}

// A scope is the levels at which a type has figures.
type scope struct {
	levels          []level
	per             string // the levels in words
	limit           string // what to tell someone who asks for another level
	keepsShortTotal bool   // {locality#0/total} is printed as typed, as HPX does for /scheduler and /runtime
}

func (s scope) has(l level) bool { return slices.Contains(s.levels, l) }

const askForTotal = "; ask for {" + firstLocality + "/total}"

var (
	everywhere = scope{
		levels: []level{levelProcess, levelPool, levelWorker, levelExternal},
		per:    "pool, worker, external",
	}
	onWorkers = scope{
		levels: []level{levelProcess, levelPool, levelWorker},
		per:    "pool, worker",
		limit:  "covers the workers only" + askForTotal,
	}
	eachWorker = scope{
		levels: []level{levelWorker},
		per:    "worker (no total)",
		limit:  "has no total; ask for a worker, as in {" + firstLocality + "/worker-thread#0}",
	}
	eachPool = scope{
		levels:          []level{levelProcess, levelPool},
		per:             "pool",
		limit:           "is kept per pool, not per worker" + askForTotal,
		keepsShortTotal: true,
	}
	wholeProcess = scope{
		levels:          []level{levelProcess},
		limit:           "is not kept per pool or per worker" + askForTotal,
		keepsShortTotal: true,
	}
	wholeLock = scope{levels: wholeProcess.levels, limit: wholeProcess.limit}
	wholePool = scope{levels: eachPool.levels, per: eachPool.per, limit: eachPool.limit}
)
