package main

import (
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/spindle/spindle/bench/internal/work"
)

// A workload is a family of cases that one name selects.
type workload struct {
	name    string
	cases   func(*sizes) []benchCase
	summary func(results []*result) string // if set, it replaces the tables of the cases
}

// A benchCase is one job at one size: a table for each worker count.
type benchCase struct {
	Name   string   `json:"name"`
	About  string   `json:"about"`
	WarmUp work.Job `json:"warm_up"`
	Job    work.Job `json:"job"`
	Base   string   `json:"base,omitempty"` // the case of the same workload that it is compared with

	only    []string                 // if set, the contenders that run it
	workers func(chosen []int) []int // if set, the counts that it runs on
	pace    pace
	on      *condition // if set, Spindle has its default settings, or those of its row
}

var workloads = []*workload{
	{name: "tree", cases: treeCases},
	{name: "flat", cases: flatCases},
	{name: "chain", cases: chainCases},
	{name: "locks", cases: locksCases},
	{name: "uts", cases: utsCases},
	{name: "trickle", cases: trickleCases},
	{name: "mutex", cases: mutexCases},
	{name: "fib", cases: fibCases},
	{name: "halves", cases: halvesCases},
	{name: "skynet", cases: skynetCases},
	{name: "nqueens", cases: queensCases},
	{name: "loop", cases: loopCases},
	{name: "matmul", cases: matmulCases},
	{name: "sort", cases: sortCases},
	{name: "alloc", cases: allocCases},
	{name: "long", cases: longCases},
	{name: "roundtrip", cases: roundTripCases},
	{name: grainName, cases: grainCases, summary: formatGrain},
	{name: "suspended", cases: suspendedCases},
	{name: "sleepers", cases: sleepersCases},
	{name: "counters", cases: countersCases},
	{name: "classes", cases: classesCases},
	{name: "crowd", cases: crowdCases},
	{name: "cluster", cases: clusterCases},
	{name: "tenfold", cases: tenfoldCases},
	{name: plain.workload, cases: plain.cases},
	{name: underQuota.workload, cases: underQuota.cases},
	{name: inPair.workload, cases: inPair.cases},
}

func treeCases(s *sizes) []benchCase {
	job := work.Job{Kind: work.Tree, Depth: s.depth, Fanout: s.fanout}
	about := fmt.Sprintf("each task spawns %d more, to depth %d", s.fanout, s.depth)
	return []benchCase{newCase("tree", about, cutAt(job, s.depth*5/6), job)}
}

func flatCases(s *sizes) []benchCase {
	return []benchCase{
		countedCase("flat/task", "one task spawns empty tasks", work.Flat, s.tasks),
		countedCase("flat/outside", "one thread outside the runtime submits empty tasks", work.Outside, s.tasks),
	}
}

func chainCases(s *sizes) []benchCase {
	return []benchCase{countedCase("chain", "each task spawns the next", work.Chain, s.tasks)}
}

func locksCases(s *sizes) []benchCase {
	steps := work.StepsFor(s.taskLength)
	var cases []benchCase
	for _, percent := range s.heldPercents {
		held := steps * percent / 100
		job := work.Job{Kind: work.Locks, Depth: s.locksDepth, Fanout: s.fanout, FreeSteps: steps - held, HeldSteps: held}
		about := fmt.Sprintf("a tree of %v tasks (%d steps), each holding one mutex for %d%% of that", s.taskLength, steps, percent)
		c := newCase(fmt.Sprintf("locks/%d%%", percent), about, cutAt(job, s.locksDepth*2/3), job)
		c.pace = halfRounds
		cases = append(cases, c)
	}
	return cases
}

func utsCases(s *sizes) []benchCase {
	var cases []benchCase
	for _, name := range s.utsTrees {
		job, about := work.PublishedTrees[name].Job, "checked against the published counts"
		if s.utsDepth > 0 {
			job, about = cutAt(job, s.utsDepth), fmt.Sprintf("cut off at depth %d and checked against a serial search", s.utsDepth)
		}
		cases = append(cases, newCase("uts/"+name, "unbalanced tree search, "+about, cutAt(job, 7), job))
	}
	return cases
}

func trickleCases(s *sizes) []benchCase {
	job := work.Job{Kind: work.Outside, Tasks: s.trickleTasks, Gap: s.gap, Silence: s.silence}
	about := fmt.Sprintf("an empty task from outside every %v, then %v of silence", s.gap, s.silence)
	return []benchCase{newCase("trickle", about, work.Job{Kind: work.Outside, Tasks: 10, Gap: time.Millisecond}, job)}
}

func mutexCases(s *sizes) []benchCase {
	const pair = "; a task here is one uncontended Lock and Unlock"
	return []benchCase{
		countedCase("mutex/goroutine", "on a plain goroutine"+pair, work.Mutex, s.mutexPairs),
		countedCase("mutex/task", "inside a Spindle task"+pair, work.MutexInTask, s.mutexPairs),
	}
}

func fibCases(s *sizes) []benchCase {
	about := fmt.Sprintf("fib(%d) with no cut-off; a task here is one fork", s.fib)
	return []benchCase{sizedCase("fib", about, work.Job{Kind: work.Fib, Size: s.fib}, s.fib*3/4)}
}

func halvesCases(s *sizes) []benchCase {
	job := work.Job{Kind: work.Halves, Tasks: s.halves, Gap: s.gap, Patience: s.patience}
	about := fmt.Sprintf("after %v of rest, a fork whose halves compute until both have started, or for %v", s.gap, s.patience)
	return []benchCase{newCase("halves", about, work.Job{Kind: work.Halves, Tasks: 1}, job)}
}

func skynetCases(s *sizes) []benchCase {
	job := work.Job{Kind: work.Skynet, Depth: s.skynetDepth}
	about := fmt.Sprintf("each task sums the results of %d more, to depth %d", work.SkynetFanout, s.skynetDepth)
	return []benchCase{newCase("skynet", about, cutAt(job, s.skynetDepth*2/3), job)}
}

func queensCases(s *sizes) []benchCase {
	about := fmt.Sprintf("%d queens, a task for each placement", s.queens)
	return []benchCase{sizedCase("nqueens", about, work.Job{Kind: work.Queens, Size: s.queens}, s.queens-3)}
}

func loopCases(s *sizes) []benchCase {
	const item = "; a task here is one item"
	even := work.Job{Kind: work.Loop, Tasks: 1, Size: s.loopItems, FreeSteps: s.loopSteps}
	rising := even
	rising.Rising = true
	return []benchCase{
		sizedCase("loop/even", fmt.Sprintf("%d steps an item", s.loopSteps)+item, even, s.loopItems/16),
		sizedCase("loop/rising", fmt.Sprintf("steps rise from 0 to %d with the index", 2*s.loopSteps)+item, rising, s.loopItems/16),
	}
}

func matmulCases(s *sizes) []benchCase {
	about := fmt.Sprintf("recursive product of float64 matrices of %d rows; a task here is one entry", s.matrixSide)
	return []benchCase{sizedCase("matmul", about, work.Job{Kind: work.Matmul, Size: s.matrixSide}, s.matrixSide/4)}
}

func sortCases(s *sizes) []benchCase {
	const about = "int64 in place; a task here is one item"
	cases := []benchCase{sizedCase("sort/random", about, work.Job{Kind: work.Sort, Size: s.sortItems}, s.sortItems/64)}
	for _, pattern := range []work.Pattern{work.Sorted, work.Reversed, work.AllEqual, work.OrganPipe} {
		job := work.Job{Kind: work.SortPattern, Size: s.sortItems, Pattern: pattern}
		c := sizedCase("sort/pattern/"+string(pattern), about, job, s.sortItems/64)
		c.Base = cases[0].Name
		cases = append(cases, c)
	}
	return cases
}

func allocCases(s *sizes) []benchCase {
	job := work.Job{Kind: work.Alloc, Depth: s.allocDepth, Fanout: 2}
	warmUp := cutAt(job, s.allocDepth/2)
	var cases []benchCase
	for _, live := range s.liveMegabytes {
		job.LiveBytes = live * 1e6
		about := fmt.Sprintf("each task builds and drops a small tree, beside %d MB of live heap", live)
		cases = append(cases, newCase(fmt.Sprintf("alloc/%dMB", live), about, warmUp, job))
	}
	return cases
}

func longCases(s *sizes) []benchCase {
	return []benchCase{spinningTree("long", s.longLength, s.longDepth)}
}

func spinningTree(name string, length time.Duration, depth int) benchCase {
	job := work.Job{Kind: work.Grain, Depth: depth, Fanout: 2, FreeSteps: work.StepsFor(length)}
	return newCase(name, fmt.Sprintf("a tree of %v tasks (%d steps)", length, job.FreeSteps), cutAt(job, depth/2), job)
}

func roundTripCases(s *sizes) []benchCase {
	const trip = "from outside, run one empty task and wait"
	busy := countedCase("roundtrip/back-to-back", trip, work.RoundTrip, s.trips)
	rested := newCase(
		"roundtrip/rested", fmt.Sprintf("%s, after %v of rest; each trip counts as the median one", trip, s.gap),
		busy.WarmUp, work.Job{Kind: work.RoundTrip, Tasks: s.restedTrips, Gap: s.gap},
	)
	about := fmt.Sprintf("from outside, a parallel loop over %d trivial items; a task here is one loop", s.smallLoop)
	loop := countedCase("roundtrip/loop", about, work.SmallLoop, s.trips)
	loop.WarmUp.Size, loop.Job.Size = s.smallLoop, s.smallLoop
	return []benchCase{busy, rested, loop}
}

func grainCases(s *sizes) []benchCase {
	const deepest = 15 // short tasks cost what the scheduler does, so their number sets the time
	stepsPerMillisecond := float64(work.StepsFor(time.Millisecond))
	var cases []benchCase
	for _, length := range s.grains {
		job := work.Job{Kind: work.Grain, Fanout: 2, FreeSteps: int(math.Round(stepsPerMillisecond * length.Seconds() * 1e3))}
		for job.Depth < deepest && 4<<job.Depth <= s.grainWork/length {
			job.Depth++
		}
		about := fmt.Sprintf("a tree of %v tasks (%d steps)", length, job.FreeSteps)
		cases = append(cases, newCase(grainName+"/"+length.String(), about, cutAt(job, job.Depth*2/3), job))
	}
	return cases
}

// The warm-ups of these two are tiny, so that they leave no stacks or spare workers for the job to find.

func suspendedCases(s *sizes) []benchCase {
	job := work.Job{Kind: work.Suspended, Tasks: s.suspended}
	return []benchCase{newCase("suspended", "all wait at once; heap and stacks in use", work.Job{Kind: work.Suspended, Tasks: 1}, job)}
}

func sleepersCases(s *sizes) []benchCase {
	job := work.Job{Kind: work.Sleepers, Tasks: s.sleepers, Gap: s.sleep}
	return []benchCase{newCase("sleepers", fmt.Sprintf("each task calls time.Sleep for %v", s.sleep), work.Job{Kind: work.Sleepers, Tasks: 1}, job)}
}

func countersCases(s *sizes) []benchCase {
	empty := treeCases(s)[0]
	empty.Name = "counters/tasks/empty"
	cases := []benchCase{empty, spinningTree("counters/tasks/1us", time.Microsecond, s.countersDepth)}
	for i := range cases {
		cases[i].only, cases[i].pace = []string{spindleName, untimedName, printingName}, tripleRounds
	}
	tools := spinningTree("counters/tools/10us", 10*time.Microsecond, max(0, s.countersDepth-3))
	tools.only, tools.pace = []string{spindleName, explainName, timelineName, spanName}, tripleRounds
	cases = append(cases, tools)
	job := work.Job{Kind: work.Snapshot, Tasks: s.restedTrips, Size: s.snapshotLocks, Gap: time.Millisecond}
	about := fmt.Sprintf("counters.Read beside %d named, used locks; a task here is the median reading", s.snapshotLocks)
	snapshot := newCase("counters/snapshot", about, job, job)
	snapshot.only, snapshot.workers = []string{spindleName}, func([]int) []int { return highestCount(s.crowds) }
	const increment = "; a task here is one increment by each"
	one := countedCase("counters/increment/one", "one task adds to a user's counter"+increment, work.Increment, s.increments)
	all := countedCase("counters/increment/all", "a task on each worker adds to it"+increment, work.IncrementAll, s.increments)
	one.only, all.only = snapshot.only, snapshot.only
	return append(cases, snapshot, one, all)
}

func crowdCases(s *sizes) []benchCase {
	cases := slices.Concat(treeCases(s), flatCases(s), chainCases(s))
	for i := range cases {
		c := &cases[i]
		c.Name, c.Job.Traffic, c.pace = "crowd/"+c.Name, true, halfRounds
		c.only, c.workers = []string{spindleName}, func([]int) []int { return s.crowds }
	}
	return cases
}

func highestCount(ascending []int) []int { return ascending[len(ascending)-1:] }

func newCase(name, about string, warmUp, job work.Job) benchCase {
	return benchCase{Name: name, About: about, WarmUp: warmUp, Job: job}
}

func sizedCase(name, about string, job work.Job, warmUpSize int) benchCase {
	warmUp := job
	warmUp.Size = max(warmUpSize, 1)
	return newCase(name, about, warmUp, job)
}

func countedCase(name, about string, kind work.Kind, tasks int) benchCase {
	return newCase(name, about, work.Job{Kind: kind, Tasks: tasks/16 + 1}, work.Job{Kind: kind, Tasks: tasks})
}

func cutAt(job work.Job, depth int) work.Job {
	job.Depth = min(job.Depth, depth)
	return job
}
