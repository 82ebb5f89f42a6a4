package main

import (
	"fmt"
	"math"
	"slices"

	"github.com/spindle/spindle/bench/internal/work"
)

// tenfoldCases returns each sized workload twice: as it is, and with about ten times the work.
func tenfoldCases(s *sizes) []benchCase {
	middleShare, largestHeap := *s, *s
	middleShare.heldPercents = s.heldPercents[len(s.heldPercents)/2:][:1]
	largestHeap.liveMegabytes = highestCount(s.liveMegabytes)

	// A level of this tree has four times the nodes of the last, so the pair lies on either side of its size.
	geometric := *s
	geometric.utsTrees, geometric.utsDepth = []string{"T1"}, work.PublishedTrees["T1"].Job.Depth-1
	if s.utsDepth > 0 {
		geometric.utsDepth = min(geometric.utsDepth, s.utsDepth)
	}

	// Ten times the usual crowd would take several gigabytes.
	fewSuspended := *s
	fewSuspended.suspended = max(s.suspended/10, 1)

	var cases []benchCase
	for _, small := range slices.Concat(
		treeCases(s), flatCases(s), chainCases(s), locksCases(&middleShare), utsCases(&geometric), fibCases(s), skynetCases(s),
		queensCases(s), loopCases(s)[:1], matmulCases(s), sortCases(s)[:1], allocCases(&largestHeap), roundTripCases(s)[:1],
		suspendedCases(&fewSuspended), sleepersCases(s),
	) {
		small.only, small.workers, small.pace = []string{spindleName}, highestCount, withinBudget
		large := small
		large.Name, large.Job = "tenfold/"+small.Name, tenfold(small.Job)
		small.Name = large.Name + "/base"
		large.Base, large.About = small.Name, fmt.Sprint("as ", small.Name, ", with about ten times the work")
		cases = append(cases, small, large)
	}
	return cases
}

// tenfold comes as near to ten times the work as the job's sizes allow.
func tenfold(job work.Job) work.Job {
	timesTen := func(n int) int { return min(n, mostTasks/10) * 10 }
	switch job.Kind {
	case work.Tree, work.Locks, work.Alloc:
		if job.Fanout == 1 {
			job.Depth = timesTen(job.Depth + 1)
		} else {
			job.Depth += max(int(math.Round(1/math.Log10(float64(job.Fanout)))), 1)
		}
	case work.UTS:
		job.Depth += 2
	case work.Skynet:
		job.Depth++
	case work.Fib:
		job.Size += 5
	case work.Queens:
		job.Size++
	case work.Matmul:
		job.Size *= 2
	case work.Loop, work.Sort:
		job.Size = timesTen(job.Size)
	default:
		job.Tasks = timesTen(job.Tasks)
	}
	return job
}
