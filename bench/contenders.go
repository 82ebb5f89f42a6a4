package main

import (
	"slices"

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

	oneWorker bool // measured once, and shown in every table
	copies    bool // each worker does the whole job, so a time is divided by their number

	note     string // shown beside every row
	notes    byKind // shown beside the rows of one kind
	unable   byKind // why it cannot run a kind
	optional byKind // why a default run can spare the time
}

const (
	spindleName = "spindle"
	copiesName  = "serial-copies"
)

var (
	spawningKinds = []work.Kind{work.Tree, work.Flat, work.Outside, work.Chain, work.Locks, work.UTS}
	nestingKinds  = []work.Kind{work.Tree, work.UTS}

	nativeNotes      = byKind{work.UTS: "OpenSSL SHA-1", work.Outside: "the producer is one more thread"}
	sameAsGoroutines = byKind{work.Locks: "goroutines and sync.Mutex again"}
)

var contenders = []*contender{
	{name: "serial", role: reference, starters: gopeers.Serial(), oneWorker: true, note: "plain calls"},
	{
		name: copiesName, role: reference, starters: gopeers.SerialCopies(), copies: true,
		note: "an independent serial run on each worker; time per run",
	},
	{name: "goroutines", starters: gopeers.Goroutines.Starters(), notes: byKind{work.UTS: "crypto/sha1, as in every Go row"}},
	{name: "errgroup", starters: gopeers.Errgroup.Starters(), optional: sameAsGoroutines},
	{name: "conc", starters: gopeers.Conc.Starters(), optional: sameAsGoroutines},
	{
		name: "ants", starters: gopeers.Ants.Starters(), optional: sameAsGoroutines,
		note: "unbounded: a bounded pool deadlocks on nested submits",
	},
	{name: "pond", starters: gopeers.Pond.Starters(), optional: sameAsGoroutines},
	{name: "rayon", program: "rayon", kinds: spawningKinds, notes: nativeNotes, note: "one scope"},
	{name: "rayon-nested", program: "rayon", kinds: nestingKinds, notes: nativeNotes, note: "each parent waits in its own scope"},
	{name: "tbb", program: "tbb", kinds: spawningKinds, notes: nativeNotes, note: "one task_group"},
	{name: "tbb-nested", program: "tbb", kinds: nestingKinds, notes: nativeNotes, note: "each parent waits for its own task_group"},
	{
		name: "openmp", program: "openmp", kinds: spawningKinds, notes: nativeNotes,
		note:   "runs tasks inline once its queue is long",
		unable: byKind{work.Outside: "takes no tasks from outside a parallel region"},
	},
	{name: "hpx", program: "hpx", kinds: spawningKinds, notes: nativeNotes, note: "no stack guard pages"},
}

// enters reports whether the contender has a row in the tables of a kind.
func (c *contender) enters(kind work.Kind) bool {
	return c.starters[kind] != nil || slices.Contains(c.kinds, kind)
}

func findContender(name string) *contender {
	for _, c := range contenders {
		if c.name == name {
			return c
		}
	}
	return nil
}
