package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spindle/spindle/bench/internal/work"
)

type config struct {
	workloads   []*workload
	contenders  []*contender
	workers     []int // ascending
	rounds      int
	budget      time.Duration
	timeout     time.Duration
	all         bool // also run what a default run leaves out to save time
	targetsOnly bool
	json        bool
	markdown    bool
	plot        string
	from        []string
	sizes       sizes
}

// sizes holds the shapes and sizes of the workloads.
type sizes struct {
	clusterSizes

	depth, fanout int
	tasks         int
	locksDepth    int
	taskLength    time.Duration
	heldPercents  []int
	utsTrees      []string
	utsDepth      int
	trickleTasks  int
	gap, silence  time.Duration
	mutexPairs    int

	fib, skynetDepth, queens int
	classWork                int
	halves                   int
	patience                 time.Duration
	loopItems, loopSteps     int
	matrixSide, sortItems    int
	allocDepth               int
	liveMegabytes            []int
	trips, restedTrips       int
	smallLoop                int
	grains                   []time.Duration
	grainWork                time.Duration
	suspended, sleepers      int
	sleep                    time.Duration

	longLength                time.Duration
	longDepth, countersDepth  int
	snapshotLocks, increments int
	crowds                    []int
	tuned                     []string
}

// mostTasks is far more than any contender finishes in a sitting, and fits an int everywhere.
const mostTasks = 1<<31 - 1

// parseFlags writes to help only when asked for it.
func parseFlags(args []string, help io.Writer) (*config, error) {
	cfg := &config{}
	s := &cfg.sizes
	fs := flag.NewFlagSet("bench", flag.ContinueOnError)
	fs.SetOutput(io.Discard)

	define(fs, &cfg.workloads, "workloads", "", "`names` of the workloads to run (default all)",
		pick(workloads, func(w *workload) string { return w.name }))
	define(fs, &cfg.contenders, "contenders", "", "`names` of the contenders to run (default all)",
		pick(contenders, func(c *contender) string { return c.name }))
	define(fs, &cfg.workers, "workers", "1,2", "worker `counts`", list(between(1, 4096)))
	define(fs, &cfg.rounds, "rounds", "5", "most `rounds` for a row", between(1, 10_000))
	define(fs, &cfg.budget, "budget", "1s", "a row gets no further round once it has taken this `time`", duration)
	define(fs, &cfg.timeout, "timeout", "1m", "`time` after which one measurement fails", duration)
	fs.BoolVar(&cfg.all, "all", false, "give every row every round, and leave no row out")
	fs.BoolVar(&cfg.targetsOnly, "targets", false, "run only the cases and rows that a target rests on, for more rounds")
	fs.BoolVar(&cfg.json, "json", false, "print raw results as JSON in place of the tables")
	fs.BoolVar(&cfg.markdown, "markdown", false, "print only the verdicts, as a Markdown table")
	fs.StringVar(&cfg.plot, "plot", "", "also draw the results in this SVG `file`")
	fs.Func("from", "measure nothing, but read these `files` that -json wrote; a later one's case replaces an earlier one's",
		func(text string) error {
			cfg.from = append(cfg.from, strings.Split(text, ",")...)
			return nil
		})

	define(fs, &s.depth, "depth", "20", "tree: `levels` below the root", between(0, 10_000))
	define(fs, &s.fanout, "fanout", "2", "tree, locks: `children` of a task", between(1, mostTasks))
	define(fs, &s.tasks, "tasks", "1000000", "flat, chain: `number` of tasks", between(1, mostTasks))
	define(fs, &s.locksDepth, "locks-depth", "16", "locks: `levels` below the root", between(0, 10_000))
	define(fs, &s.taskLength, "task-length", "15us", "locks: `time` that a task computes for", duration)
	define(fs, &s.heldPercents, "held", "0,10,50,90", "locks: `percentages` of a task spent holding the mutex",
		list(between(0, 100)))
	define(fs, &s.utsTrees, "uts", "T1,T3", "uts: `names` of the trees",
		pick(slices.Sorted(maps.Keys(work.PublishedTrees)), func(name string) string { return name }))
	define(fs, &s.utsDepth, "uts-depth", "0", "uts: cut the trees off at this `depth`; 0 for whole trees",
		between(0, mostTasks))
	define(fs, &s.trickleTasks, "trickle-tasks", "50", "trickle: `number` of tasks", between(1, mostTasks))
	define(fs, &s.gap, "gap", "10ms", "trickle, roundtrip, halves: `time` of rest between tasks", duration)
	define(fs, &s.silence, "silence", "1s", "trickle: `time` watched after the last task", duration)
	define(fs, &s.mutexPairs, "mutex-pairs", "5000000", "mutex: `number` of Lock and Unlock pairs", between(1, mostTasks))
	define(fs, &s.tuned, "tuned", "", "defaults, defaults-quota, defaults-pair: `names` of the workloads that they run (default all)",
		pick(tunableWorkloads, func(name string) string { return name }))
	s.defineJoining(fs)
	s.defineCluster(fs)

	if err := fs.Parse(args); err != nil {
		if errors.Is(err, flag.ErrHelp) {
			fs.SetOutput(help)
			fs.Usage()
		}
		return nil, err
	}
	if fs.NArg() > 0 {
		return nil, fmt.Errorf("unexpected argument %q; choose workloads with -workloads", fs.Arg(0))
	}
	if cfg.json && cfg.markdown {
		return nil, errors.New("choose -json or -markdown; -from turns saved JSON into Markdown")
	}
	return cfg, cmp.Or(checkTreeSize("depth", s.depth, s.fanout), checkTreeSize("locks-depth", s.locksDepth, s.fanout))
}

func (s *sizes) defineJoining(fs *flag.FlagSet) {
	count := between(1, mostTasks)
	define(fs, &s.fib, "fib", "32", "fib: which Fibonacci `number`", between(2, 44))
	define(fs, &s.classWork, "class-work", "100", "classes: the light class's backlog, as a `number` of long tasks", between(1, 10_000))
	define(fs, &s.halves, "halves", "10", "halves: `number` of forks", count)
	define(fs, &s.patience, "half-length", "50ms", "halves: `time` that a half computes for if the other does not start", duration)
	define(fs, &s.skynetDepth, "skynet-depth", "6", "skynet: `levels` of ten children below the root", between(0, 9))
	define(fs, &s.queens, "queens", "13", "nqueens: `number` of queens", between(1, 16))
	define(fs, &s.loopItems, "loop-items", "10000000", "loop: `number` of items", count)
	define(fs, &s.loopSteps, "loop-steps", "8", "loop: mean `number` of arithmetic steps in an item", between(0, 1<<20))
	define(fs, &s.matrixSide, "matrix", "1024", "matmul: `rows` of the square matrices", between(1, 1<<14))
	define(fs, &s.sortItems, "sort-items", "10000000", "sort: `number` of items", count)
	define(fs, &s.allocDepth, "alloc-depth", "13", "alloc: `levels` of two children below the root", between(0, 30))
	define(fs, &s.liveMegabytes, "live", "1,256", "alloc: `sizes` of the live heap in MB", list(between(0, 2000)))
	define(fs, &s.trips, "trips", "2000", "roundtrip: `number` of trips, and of small loops, back to back", count)
	define(fs, &s.restedTrips, "rested-trips", "11", "roundtrip, counters: `number` of trips, and of snapshots, that follow a rest", count)
	define(fs, &s.smallLoop, "small-loop", "100", "roundtrip: `number` of items in a small loop", count)
	define(fs, &s.grains, "grains", "10ns,30ns,100ns,300ns,1us,3us,10us,30us,100us", "grain: `lengths` of a task", list(duration))
	define(fs, &s.grainWork, "grain-work", "20ms", "grain: most `time` that the tasks of a tree add up to", duration)
	define(fs, &s.suspended, "suspended", "100000", "suspended: `number` of tasks", count)
	define(fs, &s.sleepers, "sleepers", "1000", "sleepers: `number` of tasks", count)
	define(fs, &s.sleep, "sleep", "100ms", "sleepers: `time` that each sleeps", duration)
	define(fs, &s.longLength, "long-length", "4ms", "long: `time` that a task computes for", duration)
	define(fs, &s.longDepth, "long-depth", "6", "long: `levels` of two children below the root", between(0, 30))
	define(fs, &s.countersDepth, "counters-depth", "16", "counters: `levels` of two 1us tasks below the root; 10us tasks have three fewer", between(0, 30))
	define(fs, &s.snapshotLocks, "snapshot-locks", "1000", "counters: `number` of named locks in a snapshot", count)
	define(fs, &s.increments, "increments", "10000000", "counters: `number` of increments by a task", count)
	define(fs, &s.crowds, "crowds", "64,256", "crowd: worker `counts`; counters: a snapshot has the highest", list(between(1, 4096)))
}

func checkTreeSize(flagName string, depth, fanout int) error {
	var tasks int64
	for level, width := 0, int64(1); level <= depth; level, width = level+1, width*int64(fanout) {
		if tasks += width; tasks > mostTasks {
			return fmt.Errorf("-%s %d with -fanout %d makes more than %d tasks; lower either", flagName, depth, fanout, mostTasks)
		}
	}
	return nil
}

type parser[T any] func(text string) (T, error)

// define adds a flag whose default goes through the same parser as a user's value.
func define[T any](fs *flag.FlagSet, into *T, name, preset, usage string, parse parser[T]) {
	set := func(text string) (err error) {
		*into, err = parse(text)
		return err
	}
	if err := set(preset); err != nil {
		panic(fmt.Sprintf("default of -%s: %v", name, err))
	}
	fs.Func(name, usage, set)
	fs.Lookup(name).DefValue = preset
}

func between(low, high int) parser[int] {
	return func(text string) (int, error) {
		n, err := strconv.Atoi(text)
		if err != nil || n < low || n > high {
			return 0, fmt.Errorf("want a whole number from %d to %d", low, high)
		}
		return n, nil
	}
}

func duration(text string) (time.Duration, error) {
	d, err := time.ParseDuration(text)
	if err != nil || d <= 0 {
		return 0, errors.New("want a positive duration, such as 15us or 2s")
	}
	return d, nil
}

// list parses numbers between commas, and returns them sorted and without repeats.
func list[T cmp.Ordered](parse parser[T]) parser[[]T] {
	return func(text string) ([]T, error) {
		var numbers []T
		for item := range strings.SplitSeq(text, ",") {
			n, err := parse(strings.TrimSpace(item))
			if err != nil {
				return nil, err
			}
			numbers = append(numbers, n)
		}
		slices.Sort(numbers)
		return slices.Compact(numbers), nil
	}
}

// pick parses names between commas into those of the choices, or nothing into them all.
func pick[T any](choices []T, nameOf func(T) string) parser[[]T] {
	return func(text string) ([]T, error) {
		if text == "" {
			return choices, nil
		}
		var known []string
		for _, choice := range choices {
			known = append(known, nameOf(choice))
		}
		wanted := map[string]bool{}
		for name := range strings.SplitSeq(text, ",") {
			if name = strings.TrimSpace(name); !slices.Contains(known, name) {
				return nil, fmt.Errorf("no %q among %s", name, strings.Join(known, ", "))
			}
			wanted[name] = true
		}
		return slices.DeleteFunc(slices.Clone(choices), func(choice T) bool { return !wanted[nameOf(choice)] }), nil
	}
}
