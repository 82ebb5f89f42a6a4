package machine

import (
	"errors"
	"fmt"
	"slices"
	"strings"
)

// A mapping is HPX's thread:0-3=core:0-3.pu:0.
type mapping struct {
	workers []int // nil for all
	steps   []step
}

// A step picks parts from inside each part that the step before has picked.
type step struct {
	part
	indices []int // nil for all
}

type part struct {
	name  string
	depth int
	level Level
}

var mappingLevels = []part{
	{"socket", 1, ByPackage}, {"numanode", 1, ByNode}, {"core", 2, ByCore}, {"pu", 3, ByThread},
}

func parseMappings(content string) (mappings []mapping, err error) {
	for item := range strings.SplitSeq(content, ";") {
		left, right, _ := strings.Cut(strings.TrimSpace(item), "=")
		keyword, ranges, _ := strings.Cut(left, ":")
		if !abbreviates(keyword, "thread") || right == "" {
			return nil, fmt.Errorf("%s is not of the form thread:0-3=core:0-3.pu:0", quote(item))
		}
		var m mapping
		if m.workers, err = parseRanges(ranges); err != nil {
			return nil, err
		}
		if m.steps, err = parseSteps(right); err != nil {
			return nil, err
		}
		if mappings = append(mappings, m); len(mappings) > MaxWorkers {
			return nil, fmt.Errorf("there are more than %d mappings", MaxWorkers)
		}
	}
	return mappings, nil
}

func abbreviates(typed, keyword string) bool { return typed != "" && strings.HasPrefix(keyword, typed) }

func parseRanges(text string) ([]int, error) {
	if text == "all" {
		return nil, nil
	}
	return ParseList(text)
}

func parseSteps(content string) (steps []step, err error) {
	for depth := 0; content != ""; {
		keyword, rest, _ := strings.Cut(content, ":")
		at := slices.IndexFunc(mappingLevels, func(p part) bool { return abbreviates(keyword, p.name) && p.depth > depth })
		if at < 0 {
			return nil, fmt.Errorf("%s is out of place; give socket or numanode, then core, then pu", quote(keyword))
		}
		after, all := strings.CutPrefix(rest, "all")
		if !all {
			after = strings.TrimLeft(rest, "0123456789,-")
		}
		s := step{part: mappingLevels[at]}
		if s.indices, err = parseRanges(rest[:len(rest)-len(after)]); err != nil {
			return nil, err
		}
		steps, depth, content = append(steps, s), s.depth, strings.TrimPrefix(after, ".")
	}
	return steps, nil
}

// mappedWorkers returns how many workers the mappings name, or 0 if one says all.
func mappedWorkers(mappings []mapping) (n int) {
	for _, m := range mappings {
		if m.workers == nil {
			return 0
		}
		n = max(n, slices.Max(m.workers)+1)
	}
	return n
}

func applyMappings(mappings []mapping, cpus []CPU, workers int) ([][]CPU, error) {
	places := make([][]CPU, workers)
	for _, m := range mappings {
		if m.workers == nil {
			m.workers = upTo(workers)
		}
		targets, err := share(m.steps, cpus, len(m.workers))
		if err != nil {
			return nil, err
		}
		for i, w := range m.workers {
			switch {
			case w >= workers:
				return nil, fmt.Errorf("thread %d is mapped, but the last worker is %d", w, workers-1)
			case places[w] != nil:
				return nil, fmt.Errorf("thread %d is mapped twice", w)
			}
			places[w] = targets[i%len(targets)]
		}
	}
	if w := slices.IndexFunc(places, func(p []CPU) bool { return p == nil }); w >= 0 {
		return nil, fmt.Errorf("thread %d is not mapped; map each of the %d workers", w, workers)
	}
	return places, nil
}

func upTo(n int) []int {
	numbers := make([]int, n)
	for i := range numbers {
		numbers[i] = i
	}
	return numbers
}

// share returns a target for each worker, or one for them all. The workers are
// paired with the parts of whichever step picks as many parts as there are workers.
func share(steps []step, cpus []CPU, workers int) ([][]CPU, error) {
	var picked [][]CPU
	for split := range len(steps) + 1 {
		var err error
		if picked, err = descend(steps[:split], cpus); err != nil {
			return nil, err
		}
		if len(picked) != workers {
			continue
		}
		for i, outer := range picked {
			inner, err := descend(steps[split:], outer)
			if err != nil {
				return nil, err
			}
			picked[i] = slices.Concat(inner...)
		}
		return picked, nil
	}
	if len(picked) != 1 {
		return nil, fmt.Errorf("%d threads cannot be paired with %d places; name one place, or one for each", workers, len(picked))
	}
	return picked, nil
}

func descend(steps []step, cpus []CPU) ([][]CPU, error) {
	picked := [][]CPU{cpus}
	for _, s := range steps {
		var next [][]CPU
		for _, outer := range picked {
			inner := Split(outer, s.level)
			if s.indices == nil {
				next = append(next, inner...)
			}
			for _, i := range s.indices {
				if i >= len(inner) {
					return nil, fmt.Errorf("there is no %s %d: the last is %d among the allowed CPUs %s",
						s.name, i, len(inner)-1, FormatList(IDs(outer)))
				}
				next = append(next, inner[i])
			}
			if len(next) > MaxCPUs {
				return nil, errors.New("it names more places than a machine can have")
			}
		}
		picked = next
	}
	return picked, nil
}
