package main

import (
	"context"
	"fmt"
	"math"
	"os"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spindle/spindle/bench/internal/work"
	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
)

const (
	closuresName = "spindle-closures"
	forName      = "spindle-for"
	defaultName  = "spindle-default"
	printingName = "spindle-printing"
	explainName  = "spindle-explain"
	timelineName = "spindle-timeline"
	spanName     = "spindle-span"
	untimedName  = "spindle-untimed"
)

// Spindle's rows go first in every table.
func init() {
	unpinned := sched.Bind(sched.BindNone)
	contenders = append([]*contender{
		{
			name: spindleName, role: own,
			starters: work.Starters{
				work.Tree:         onSpindle(inTask(treeRoot)),
				work.Flat:         onSpindle(inTask(flatRoot)),
				work.Outside:      onSpindle(fromOutside),
				work.Chain:        onSpindle(inTask(chainRoot)),
				work.Locks:        onSpindle(inTask(locksRoot)),
				work.UTS:          onSpindle(inTask(utsRoot)),
				work.Mutex:        onSpindle(onGoroutine(namedPairs)),
				work.MutexInTask:  onSpindle(aloneInTask(namedPairs)),
				work.Grain:        onSpindle(inTask(grainRoot)),
				work.Alloc:        onSpindle(inTask(allocRoot)),
				work.Sleepers:     onSpindle(inTask(sleepersRoot)),
				work.Queens:       onRuntime(queens),
				work.RoundTrip:    onRuntime(roundTrips),
				work.Suspended:    onRuntime(suspendOnEvent),
				work.Snapshot:     onRuntime(snapshots),
				work.Increment:    incrementing(1),
				work.IncrementAll: incrementing(math.MaxInt),
				work.Shares:       onRuntime(shares, twoClasses),
				work.Fib:          onRuntime(forkFib),
				work.Halves:       onRuntime(forkHalves),
				work.Skynet:       onRuntime(forkSkynet),
				work.Matmul:       onRuntime(forkMatmul),
				work.Loop:         onRuntime(withContext(parRange)),
				work.SmallLoop:    onRuntime(withContext(parFor)),
				work.Sort:         onRuntime(withContext(parSort)),
				work.SortPattern:  onRuntime(withContext(parSort)),
			},
			notes: byKind{
				work.Tree: "typed Apply", work.Mutex: "lock.NewMutex", work.MutexInTask: "lock.NewMutex",
				work.Queens: "typed Apply", work.Fib: "Fork", work.Halves: "Fork", work.Matmul: "Fork", work.Skynet: "ForkRange",
				work.Loop: "par.Range", work.SmallLoop: "par.For", work.Sort: "par.Sort", work.SortPattern: "par.Sort",
				work.RoundTrip: "Runtime.Run", work.Suspended: "waiting on a lock.Event",
			},
		},
		{name: closuresName, role: own, notes: byKind{work.Fib: "Join", work.Halves: "Join", work.Skynet: "Async and Get"}, starters: work.Starters{
			work.Tree:   onSpindle(inTask(closureTreeRoot)),
			work.Fib:    onRuntime(joinFib),
			work.Halves: onRuntime(joinHalves),
			work.Skynet: onRuntime(asyncSkynet),
		}},
		{name: forName, role: own, note: "par.For", starters: work.Starters{work.Loop: onRuntime(withContext(parFor))}},
		{
			name: defaultName, role: own, note: "par.For on the runtime that it starts by itself",
			starters: work.Starters{work.SmallLoop: parFor(context.Background()).Start},
		},
		{name: "spindle-unpinned", role: own, starters: work.Starters{
			work.Tree:      onSpindle(inTask(treeRoot), unpinned),
			work.Flat:      onSpindle(inTask(flatRoot), unpinned),
			work.Outside:   onSpindle(fromOutside, unpinned),
			work.Alloc:     onSpindle(inTask(allocRoot), unpinned),
			work.RoundTrip: onRuntime(roundTrips, unpinned),
		}},
		{name: untimedName, role: own, onRequest: true, untimed: true, note: "built with -tags=" + untimedTag, starters: work.Starters{
			work.Tree:  onSpindle(inTask(treeRoot)),
			work.Grain: onSpindle(inTask(grainRoot)),
		}},
		{name: classedName, role: own, onRequest: true, note: "in a runtime with three classes", starters: work.Starters{
			work.Tree: onSpindle(inTask(treeRoot), twoClasses),
			work.Fib:  onRuntime(forkFib, twoClasses),
		}},
		{name: printingName, role: own, onRequest: true, note: "prints every counter every 10ms", starters: work.Starters{
			work.Tree:  printing(onSpindle(inTask(treeRoot))),
			work.Grain: printing(onSpindle(inTask(grainRoot))),
		}},
		{name: explainName, role: own, onRequest: true, note: "SPINDLE_EXPLAIN=1", starters: work.Starters{
			work.Grain: explaining(onSpindle(inTask(grainRoot))),
		}},
		{name: timelineName, role: own, onRequest: true, note: "records a timeline", starters: work.Starters{
			work.Grain: tracing(onSpindle(inTask(grainRoot))),
		}},
		{name: spanName, role: own, onRequest: true, note: "measures work and span", starters: work.Starters{
			work.Grain: measuringSpan(onSpindle(inTask(grainRoot))),
		}},
		{name: "spindle-unnamed", role: own, starters: mutexStarters(unnamedPairs), note: "the zero lock.Mutex"},
		{name: "sync.Mutex", starters: mutexStarters(syncPairs)},
	}, contenders...)
	contenders = append(contenders, &contender{name: tunedName, role: own, onRequest: true, starters: contenders[0].starters})
}

// A spindleRun is what the tasks of one job share.
type spindleRun struct {
	rt     *sched.Runtime
	job    work.Job
	search *work.Search
	tally  *work.Tally
	mu     *lock.Mutex

	_        [128]byte     // keeps what tasks write away from what they read
	checksum uint64        // under mu
	sum      atomic.Uint64 // the checksum of tasks that take no lock
	pairs    int64         // of Lock and Unlock
	drivers  int64         // tasks that are not in the tally, over all jobs
}

// A driver runs a job to its end.
type driver func(*spindleRun) error

func newRuntime(workers int, opts []sched.Option) (*sched.Runtime, error) {
	if os.Getenv(ownWorkersVariable) != "" {
		return sched.New(opts...)
	}
	return sched.New(append([]sched.Option{sched.Workers(workers)}, opts...)...)
}

// onSpindle starts a workload whose tasks count themselves.
func onSpindle(drive driver, opts ...sched.Option) work.Starter {
	return func(workers int) (work.Runner, error) {
		rt, err := newRuntime(workers, opts)
		if err != nil {
			return work.Runner{}, err
		}
		r := &spindleRun{rt: rt, tally: work.NewTally(workers), mu: lock.NewMutex("bench")}
		var tallied int64
		return work.Runner{
			Run: withTraffic(rt, work.Timing(func(job work.Job) (work.Answer, error) {
				r.job, r.search, r.checksum, r.pairs = job, work.NewSearch(job), 0, 0
				err := drive(r)
				answer := r.tally.Drain()
				tallied += answer.Tasks
				answer.Tasks += r.pairs
				answer.Checksum = r.checksum + r.sum.Swap(0)
				return answer, err
			})),
			Close: func() error { return closeAndAudit(rt, tallied+r.drivers) },
		}, nil
	}
}

// closeAndAudit shows that the runtime's counters were on while it was timed.
func closeAndAudit(rt *sched.Runtime, tasks int64) error {
	if err := rt.Close(); err != nil || builtUntimed() {
		return err
	}
	counted, err := rt.Snapshot().Value("/threads{locality#0/total/total}/count/cumulative")
	if err == nil && counted != float64(tasks) {
		return fmt.Errorf("the runtime counted %.0f tasks, but %d ran", counted, tasks)
	}
	return err
}

func inTask(root func(*sched.Task, *spindleRun)) driver {
	return func(r *spindleRun) error {
		return runRoot(r.rt, func(t *sched.Task) { root(t, r) })
	}
}

// A countdown is the argument of a task with levels, or links of a chain, below it.
type countdown struct {
	*spindleRun
	below int
}

func treeRoot(t *sched.Task, r *spindleRun) { treeTask(t, countdown{r, r.job.Depth}) }

func treeTask(t *sched.Task, c countdown) {
	c.tally.Task(t.Worker())
	for range c.job.Children(c.below) {
		sched.Apply(t, treeTask, countdown{c.spindleRun, c.below - 1})
	}
}

func closureTreeRoot(t *sched.Task, r *spindleRun) { r.closureTree(t, r.job.Depth) }

func (r *spindleRun) closureTree(t *sched.Task, below int) {
	r.tally.Task(t.Worker())
	for range r.job.Children(below) {
		t.Apply(func(t *sched.Task) { r.closureTree(t, below-1) })
	}
}

func flatRoot(t *sched.Task, r *spindleRun) {
	r.drivers++
	for range r.job.Tasks {
		sched.Apply(t, emptyTask, r.tally)
	}
}

func emptyTask(t *sched.Task, tally *work.Tally) { tally.Task(t.Worker()) }

// fromOutside waits as the Go peers do, since its tasks belong to no Run.
func fromOutside(r *spindleRun) error {
	var open sync.WaitGroup
	task := func(t *sched.Task) {
		emptyTask(t, r.tally)
		open.Done()
	}
	for range r.job.Tasks {
		open.Add(1)
		if err := r.rt.Apply(task); err != nil {
			return err
		}
		r.job.Rest()
	}
	open.Wait()
	return nil
}

func chainRoot(t *sched.Task, r *spindleRun) { chainTask(t, countdown{r, r.job.Tasks - 1}) }

func chainTask(t *sched.Task, c countdown) {
	c.tally.Task(t.Worker())
	if c.below > 0 {
		sched.Apply(t, chainTask, countdown{c.spindleRun, c.below - 1})
	}
}

func locksRoot(t *sched.Task, r *spindleRun) { locksTask(t, countdown{r, r.job.Depth}) }

func locksTask(t *sched.Task, c countdown) {
	c.tally.Task(t.Worker())
	for range c.job.Children(c.below) {
		sched.Apply(t, locksTask, countdown{c.spindleRun, c.below - 1})
	}
	x := c.job.SpinFree(c.below)
	c.mu.Lock()
	c.checksum += work.Spin(x, c.job.HeldSteps)
	c.mu.Unlock()
}

func grainRoot(t *sched.Task, r *spindleRun) { grainTask(t, countdown{r, r.job.Depth}) }

func grainTask(t *sched.Task, c countdown) {
	c.tally.Task(t.Worker())
	for range c.job.Children(c.below) {
		sched.Apply(t, grainTask, countdown{c.spindleRun, c.below - 1})
	}
	c.job.SpinFree(c.below)
}

func allocRoot(t *sched.Task, r *spindleRun) { allocTask(t, countdown{r, r.job.Depth}) }

func allocTask(t *sched.Task, c countdown) {
	c.tally.Task(t.Worker())
	for range c.job.Children(c.below) {
		sched.Apply(t, allocTask, countdown{c.spindleRun, c.below - 1})
	}
	c.sum.Add(work.Churn(c.below))
}

func sleepersRoot(t *sched.Task, r *spindleRun) {
	r.drivers++
	for range r.job.Tasks {
		sched.Apply(t, sleeperTask, r)
	}
}

func sleeperTask(_ *sched.Task, r *spindleRun) {
	time.Sleep(r.job.Gap)
	r.tally.Task(-1) // its worker may have gone on meanwhile
}

type visit struct {
	*spindleRun
	node work.Node
}

func utsRoot(t *sched.Task, r *spindleRun) { utsTask(t, visit{r, r.search.Root()}) }

func utsTask(t *sched.Task, v visit) {
	children := v.search.Children(&v.node)
	v.tally.Node(t.Worker(), v.node.Depth(), children)
	for i := range children {
		sched.Apply(t, utsTask, visit{v.spindleRun, v.node.Child(i)})
	}
}

func mutexStarters(pairs func(*spindleRun)) work.Starters {
	return work.Starters{work.Mutex: onSpindle(onGoroutine(pairs)), work.MutexInTask: onSpindle(aloneInTask(pairs))}
}

func onGoroutine(body func(*spindleRun)) driver {
	return func(r *spindleRun) error {
		body(r)
		return nil
	}
}

func aloneInTask(body func(*spindleRun)) driver {
	return inTask(func(_ *sched.Task, r *spindleRun) {
		r.drivers++
		body(r)
	})
}

func namedPairs(r *spindleRun)   { lockPairs(r, r.mu) }
func unnamedPairs(r *spindleRun) { lockPairs(r, new(lock.Mutex)) }

// lockPairs and syncPairs are two functions because an interface or a type
// parameter would make the calls indirect and keep them from being inlined.
func lockPairs(r *spindleRun, mu *lock.Mutex) {
	for range r.job.Tasks {
		mu.Lock()
		r.pairs++
		mu.Unlock()
	}
}

func syncPairs(r *spindleRun) {
	mu := new(sync.Mutex)
	for range r.job.Tasks {
		mu.Lock()
		r.pairs++
		mu.Unlock()
	}
}
