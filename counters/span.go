package counters

import (
	"maps"
	"slices"

	"github.com/spindle/spindle/internal/measure/reading"
)

const exactSpan = "exact, but for the cost of measuring, which is up to a microsecond a task"

var (
	spanTotal  = family{scope: eachPool, needsWorkers: true, lacks: noSpan}
	spanByName = family{scope: eachPool, needsWorkers: true, lacks: noSpan, byTaskName: true, onSpan: true}
)

var spanKinds = []*kind{
	{spanTotal.summed(), "/span/time/work", unitNanos, spanWork,
		exactSpan, "What one worker would need: the time in all tasks, and the time in which the runtime had none. It needs --measure-span."},
	{spanByName.summed(), "/span/time/span", unitNanos, spanLength,
		exactSpan, "What any number of workers would need: the longest chain of work in which each step needs the one before. With a name, that name's part of it."},
	{spanTotal, "/span/parallelism", unitPercent, parallelism,
		exactSpan, "Work as a percentage of span. 800 means that no number of workers can be over 8 times as fast as one."},
}

func noSpan(c counter) error {
	for i := range c.place.pools {
		if pool := &c.place.pools[i]; pool.Span == nil {
			return absence("pool " + pool.Name + " does not measure work and span; give --measure-span")
		}
	}
	return nil
}

func spanWork(c counter) int64 {
	return sumLarge(c.place.pools, func(p *reading.Pool) int64 { return p.Span.Work })
}

func spanLength(c counter) int64 {
	return sumLarge(c.place.pools, func(p *reading.Pool) int64 {
		if c.task != nil {
			return max(p.Span.ByName[*c.task], 0)
		}
		return p.Span.Length
	})
}

func parallelism(c counter) int64 {
	return int64(100 * float64(spanWork(c)) / float64(max(spanLength(c), 1)))
}

func spanNames(p *reading.Process) (names []string) {
	for i := range p.Pools {
		if span := p.Pools[i].Span; span != nil {
			names = slices.AppendSeq(names, maps.Keys(span.ByName))
		}
	}
	slices.Sort(names)
	return slices.DeleteFunc(slices.Compact(names), func(name string) bool { return name == "" })
}
