package counters

import (
	"math"
	"math/bits"
	"time"

	"github.com/spindle/spindle/internal/measure/hist"
	"github.com/spindle/spindle/internal/measure/reading"
)

// A formula computes a counter's figure. Times are in nanoseconds.
type formula func(counter) int64

// hundredPercent is in the unit 0.01%.
const hundredPercent = 10000

// The sums that HPX calls T, E, T − E, N and P. The first and the third cover the workers only.
var (
	overall  = sumWorkers(member.Overall)
	taskTime = countWork(func(n reading.Named) int64 { return n.Task })
	overhead = sumWorkers(member.Overhead)
	tasks    = countWork(tasksOf)
	phases   = countWork(phasesOf)
)

// cumulativeTime leaves the time on no worker out of the total, where the time rows must add up.
// A name's time has it all.
func cumulativeTime(c counter) int64 {
	if c.task == nil && c.place.level == levelProcess {
		return sumWorkers(func(m member) int64 { return m.Task })(c)
	}
	return taskTime(c)
}

var (
	dequeued = sumWorkers(func(m member) int64 { return m.Dequeued })
)

func tasksOf(n reading.Named) int64     { return n.Tasks }
func phasesOf(n reading.Named) int64    { return n.Phases }
func cancelledOf(n reading.Named) int64 { return n.Cancelled }

// The tasks in each state.
var (
	activeOnWorkers = sumWorkers(func(m member) int64 {
		if m.Active {
			return 1
		}
		return 0
	})
	active  = add(activeOnWorkers, sumOffWorkers(func(p *reading.Pool) int64 { return p.ExternalActive }))
	pending = add(
		sumEverywhere(func(m member) int64 { return m.Queued }),
		sumOffWorkers(func(p *reading.Pool) int64 { return p.Queued }))
	suspended = sumOffWorkers(func(p *reading.Pool) int64 { return p.Suspended })
)

func sum[T any](items []T, figure func(T) int64) (total int64) {
	for _, item := range items {
		total += figure(item)
	}
	return total
}

// sumLarge is sum for items that are too large to copy.
func sumLarge[T any](items []T, figure func(*T) int64) (total int64) {
	for i := range items {
		total += figure(&items[i])
	}
	return total
}

func sumWorkers(figure func(member) int64) formula {
	return func(c counter) int64 { return sum(c.place.members, figure) }
}

// poolsOffWorkers returns the pools whose figures off the workers the counter
// covers. Those show only in the external line and in the total.
func (c counter) poolsOffWorkers() []reading.Pool {
	if c.place.level != levelProcess && c.place.level != levelExternal {
		return nil
	}
	return c.process.Pools
}

func sumOffWorkers(figure func(*reading.Pool) int64) formula {
	return func(c counter) int64 { return sumLarge(c.poolsOffWorkers(), figure) }
}

// sumEverywhere adds up a count that tasks on no worker have too.
func sumEverywhere(figure func(member) int64) formula {
	return add(sumWorkers(figure), sumOffWorkers(func(p *reading.Pool) int64 { return figure(member{Worker: &p.External}) }))
}

// sumWork adds up a figure of the counter's tasks over the workers.
func sumWork(figure func(reading.Named) int64) formula {
	return func(c counter) int64 {
		return sum(c.place.members, func(m member) int64 { return figure(c.work(m.Worker)) })
	}
}

// countWork adds up a count of the counter's tasks, wherever they ran.
func countWork(count func(reading.Named) int64) formula {
	onWorkers := sumWork(count)
	return func(c counter) int64 {
		return onWorkers(c) + sumLarge(c.poolsOffWorkers(), func(p *reading.Pool) int64 { return count(c.work(&p.External)) })
	}
}

func handoffs(c counter) int64 {
	return sumLarge(c.place.pools, func(p *reading.Pool) int64 { return p.Handoffs })
}

func seenBlocked(c counter) int64 {
	return sumLarge(c.place.pools, func(p *reading.Pool) int64 { return p.SeenBlocked })
}

func sumLocks(figure func(*reading.Lock) int64) formula {
	return func(c counter) int64 { return sumLarge(c.locks, figure) }
}

func add(terms ...formula) formula {
	return func(c counter) int64 { return sum(terms, func(term formula) int64 { return term(c) }) }
}

func mean(total, count formula) formula {
	return func(c counter) int64 { return scaled(1, total(c), count(c)) }
}

func meanQueueWait(c counter) int64 {
	var wait float64
	for _, m := range c.place.members {
		wait += m.QueueWait
	}
	return int64(wait / float64(max(dequeued(c), 1)))
}

// scaled returns scale×part/whole, truncated, or 0 if whole is 0. The product
// has 128 bits, because 10000 times eleven days does not fit in 64.
func scaled(scale uint64, part, whole int64) int64 {
	if part <= 0 || whole <= 0 {
		return 0
	}
	high, low := bits.Mul64(scale, uint64(part))
	if high >= uint64(whole) {
		return math.MaxInt64
	}
	quotient, _ := bits.Div64(high, low, uint64(whole))
	return int64(min(quotient, math.MaxInt64))
}

func idleRate(c counter) int64 {
	if overall(c) == 0 {
		return hundredPercent
	}
	return scaled(hundredPercent, overhead(c), overall(c))
}

func activeShare(c counter) int64 {
	var open int64
	for _, m := range c.place.members {
		if !m.Stopped {
			open++
		}
	}
	return scaled(100, activeOnWorkers(c), open)
}

func uptime(c counter) int64 { return int64(timestamp(c.process)) }

func timestamp(p *reading.Process) time.Duration { return time.Duration(p.To - p.Origin) }

// A distribution merges the histograms that a counter covers.
type distribution func(counter) hist.Counts

func taskDurations(c counter) hist.Counts {
	if c.task != nil || len(c.place.members) < 2 {
		return mergeDurations(c)
	}
	if c.place.durations == nil {
		c.place.durations = new(mergeDurations(c))
	}
	return *c.place.durations
}

func mergeDurations(c counter) hist.Counts {
	parts := make([]hist.Counts, 0, 8)
	for _, m := range c.place.members {
		parts = append(parts, c.work(m.Worker).Durations)
	}
	for i := range c.place.pools {
		parts = append(parts, c.work(&c.place.pools[i].External).Durations)
	}
	return hist.Merge(parts...)
}

func waitDurations(c counter) hist.Counts {
	parts := make([]hist.Counts, 0, 8)
	for i := range c.locks {
		parts = append(parts, c.locks[i].WaitTimes)
	}
	return hist.Merge(parts...)
}

func percentile(of distribution, p float64) formula {
	return func(c counter) int64 { return of(c).Percentile(p) }
}

func average(of distribution) formula {
	return func(c counter) int64 { return of(c).Mean() }
}

func longest(of distribution) formula {
	return func(c counter) int64 { return of(c).Max() }
}

func lockWait(c counter) (total int64) {
	for i := range c.locks {
		waits := c.locks[i].Wait
		switch c.place.level {
		case levelProcess:
			total += waits.Total()
		case levelExternal:
			total += waits.Total()
			for p := range c.process.Pools {
				pool := &c.process.Pools[p]
				total -= waits.On(reading.WorkerID{Pool: pool.ID}, len(pool.Workers))
			}
		case levelPool, levelWorker:
			if members := c.place.members; len(members) > 0 {
				total += waits.On(members[0].id, len(members))
			}
		}
	}
	return total
}

func idleCaused(c counter) (total int64) {
	for _, m := range c.place.members {
		for i := range c.locks {
			total += m.IdleFor(&c.locks[i])
		}
	}
	return total
}

// lockUtilization caps each row, since a sampled hold time can overshoot.
func lockUtilization(c counter) int64 {
	return sumLarge(c.locks, func(l *reading.Lock) int64 {
		return min(scaled(hundredPercent, l.Hold, c.process.To-c.process.From), hundredPercent*l.Instances)
	})
}
