package main

import (
	"fmt"
	"time"

	"github.com/spindle/spindle/bench/internal/work"
)

// A workload is a family of cases that one name selects.
type workload struct {
	name  string
	cases func(*sizes) []benchCase
}

// A benchCase is one job at one size: a table for each worker count.
type benchCase struct {
	Name   string   `json:"name"`
	About  string   `json:"about"`
	WarmUp work.Job `json:"warm_up"`
	Job    work.Job `json:"job"`
}

var workloads = []*workload{
	{"tree", treeCases},
	{"flat", flatCases},
	{"chain", chainCases},
	{"locks", locksCases},
	{"uts", utsCases},
	{"trickle", trickleCases},
	{"mutex", mutexCases},
}

func treeCases(s *sizes) []benchCase {
	job := work.Job{Kind: work.Tree, Depth: s.depth, Fanout: s.fanout}
	about := fmt.Sprintf("each task spawns %d more, to depth %d", s.fanout, s.depth)
	return []benchCase{{"tree", about, cutAt(job, s.depth*5/6), job}}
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
		cases = append(cases, benchCase{fmt.Sprintf("locks/%d%%", percent), about, cutAt(job, s.locksDepth*2/3), job})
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
		cases = append(cases, benchCase{"uts/" + name, "unbalanced tree search, " + about, cutAt(job, 7), job})
	}
	return cases
}

func trickleCases(s *sizes) []benchCase {
	job := work.Job{Kind: work.Outside, Tasks: s.trickleTasks, Gap: s.gap, Silence: s.silence}
	about := fmt.Sprintf("an empty task from outside every %v, then %v of silence", s.gap, s.silence)
	return []benchCase{{"trickle", about, work.Job{Kind: work.Outside, Tasks: 10, Gap: time.Millisecond}, job}}
}

func mutexCases(s *sizes) []benchCase {
	const pair = "; a task here is one uncontended Lock and Unlock"
	return []benchCase{
		countedCase("mutex/goroutine", "on a plain goroutine"+pair, work.Mutex, s.mutexPairs),
		countedCase("mutex/task", "inside a Spindle task"+pair, work.MutexInTask, s.mutexPairs),
	}
}

func countedCase(name, about string, kind work.Kind, tasks int) benchCase {
	return benchCase{name, about, work.Job{Kind: kind, Tasks: tasks/16 + 1}, work.Job{Kind: kind, Tasks: tasks}}
}

func cutAt(job work.Job, depth int) work.Job {
	job.Depth = min(job.Depth, depth)
	return job
}
