package engine

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/sys/cpu"

	"github.com/spindle/spindle/internal/config"
	"github.com/spindle/spindle/internal/engine/fifo"
	"github.com/spindle/spindle/internal/engine/share"
	"github.com/spindle/spindle/internal/engine/sleep"
	"github.com/spindle/spindle/internal/measure"
	"github.com/spindle/spindle/internal/measure/reading"
	"github.com/spindle/spindle/internal/text"
)

// A class holds the runnable tasks of one kind that are in no worker's deque. A worker is in one
// class at a time, and its deque holds tasks of that class only. A pool without classes has the
// default one alone, and its workers never leave it.
type class struct {
	// Fixed before the workers start.
	pool       *Pool
	name       string
	number     int
	cap        int64                  // 0 for none
	confinedTo map[sleep.Sleeper]bool // the workers that may run it; nil if all may

	// preempt is set while a class of a higher priority may have work. Whoever gives that class
	// a task or a worker sets it; a worker of this class clears it.
	preempt atomic.Int64

	injector fifo.Queue[*Job] // tasks from outside its workers
	shared   resumable
	homes    []resumable // by worker, in place of shared, if tasks resume where they started
	stash    stash

	heldBack atomic.Int64 // nanoseconds at its limit beside an idle worker; the monitor writes it
	permits  atomic.Int64 // in use: by its workers, by its detached tasks, or handed to a worker
	idlers   atomic.Int64 // those of confinedTo that search or sleep; each counts itself in before its last look
	_        cpu.CacheLinePad
}

// resumable holds suspended tasks that can go on.
type resumable struct{ ready, yielded fifo.Queue[*Runner] }

func (q *resumable) len() int64 { return q.ready.Len() + q.yielded.Len() }

func (p *Pool) makeClasses(declared []config.Class) {
	if p.classed = len(declared) > 0; !p.classed {
		declared = []config.Class{{Name: reading.DefaultClass}}
	}
	var priorities, weights []int
	for i, d := range declared {
		c := &class{pool: p, name: d.Name, number: i, cap: int64(valueOf(d.MaxConcurrent))}
		if allowed := WorkersOf(d, len(p.workers)); len(allowed) < len(p.workers) {
			c.confinedTo = map[sleep.Sleeper]bool{}
			for _, w := range allowed {
				c.confinedTo[p.workers[w].idling.sleeper] = true
			}
		}
		if valueOf(d.SameWorker) {
			c.homes = make([]resumable, len(p.workers))
		}
		p.classes = append(p.classes, c)
		priorities, weights = append(priorities, valueOf(d.Priority)), append(weights, cmp.Or(valueOf(d.Weight), 1))
	}
	p.ranks = share.Rank(priorities, weights)
	for _, w := range p.workers {
		w.initTurns()
	}
}

func valueOf[T any](setting *T) (value T) {
	if setting != nil {
		value = *setting
	}
	return value
}

// WorkersOf returns which of a number of workers may run a class.
func WorkersOf(class config.Class, count int) (allowed []int) {
	for w := range count {
		if (class.Workers == nil || slices.Contains(class.Workers, w)) && !slices.Contains(class.Exclude, w) {
			allowed = append(allowed, w)
		}
	}
	return allowed
}

func (p *Pool) classNamed(name string) (*class, error) {
	if c := p.findClass(name); c != nil {
		return c, nil
	}
	names := make([]string, len(p.classes))
	for i, c := range p.classes {
		names[i] = text.Quote(c.name)
	}
	return nil, fmt.Errorf("sched: there is no class %s; the nearest is %s (the option Classes declares them: %s)",
		text.Quote(name), text.Nearest(name, names), strings.Join(names, ", "))
}

func (p *Pool) findClass(name string) *class {
	if i := slices.IndexFunc(p.classes, func(c *class) bool { return c.name == name }); i >= 0 {
		return p.classes[i]
	}
	return nil
}

// resumableOn returns the tasks that w may resume.
func (c *class) resumableOn(w *Worker) *resumable {
	if c.homes == nil {
		return &c.shared
	}
	return &c.homes[w.Index]
}

// forAnyone counts the tasks that any worker of the class may take.
func (c *class) forAnyone() int64 { return c.injector.Len() + c.shared.len() + c.stash.len() }

func (c *class) queued() int64 {
	count := c.forAnyone()
	for i := range c.homes {
		count += c.homes[i].len()
	}
	return count
}

func (w *Worker) queued() int64 {
	_, count := w.Deque.Top().Look()
	return count
}

// hasWork looks at every queue of the class but the homes.
func (c *class) hasWork() bool {
	if c.forAnyone() > 0 {
		return true
	}
	return (!c.pool.classed || c.permits.Load() > 0) &&
		slices.ContainsFunc(c.pool.workers, func(w *Worker) bool { return w.isIn(c) && w.queued() > 0 })
}

// hasWork reports whether a task could start on one more worker. The order to stop counts as
// work that nobody uses up, so each worker that stops wakes the next.
func (p *Pool) hasWork() bool {
	return p.stopped.Load() || slices.ContainsFunc(p.classes, func(c *class) bool { return c.hasPermit() && c.hasWork() })
}

// hasWork reports whether w could take a task, or should stop.
func (w *Worker) hasWork() bool {
	if w.turns == nil {
		return w.pool.hasWork()
	}
	return w.pool.stopped.Load() || w.offered(w.turns.allowed) != 0
}

// inject queues a task for any worker of the class.
func (c *class) inject(j *Job) {
	j.stamp |= measure.SharedStamp(c.injector.Len())
	c.injector.Put(j)
	c.announce()
}

// announce is the producer's step of the sleep protocol, for a task that is in no worker's deque.
func (c *class) announce() {
	c.preemptLower()
	c.notify()
}

// notify wakes a worker that could take a task of the class, if one is needed.
//
// The sleep protocol leaves a task to whoever is searching. That will not do for a confined
// class, which wakes one of its own workers whenever one is asleep. A full class wakes nobody:
// whoever frees a permit does.
func (c *class) notify() {
	switch p := c.pool; {
	case !c.hasPermit():
	case c.confinedTo == nil:
		p.idle.Notify()
	default:
		if c.idlers.Load() > 0 {
			p.idle.NotifyIf(func(s sleep.Sleeper) bool { return c.confinedTo[s] })
		}
		p.alertWatcher()
	}
}

// restricted reports whether an idle worker may be unable to take the class's tasks.
func (c *class) restricted() bool { return c.cap > 0 || c.confinedTo != nil }

// limit returns the most workers that the class can have.
func (c *class) limit() int64 {
	workers := int64(cmp.Or(len(c.confinedTo), len(c.pool.workers)))
	return min(workers, cmp.Or(c.cap, workers))
}

// barsIdlers reports whether the class's rules keep every idle worker from its tasks.
func (c *class) barsIdlers() bool {
	return !c.hasPermit() || c.confinedTo != nil && c.idlers.Load() == 0
}

// countIdle adds to the idlers of the worker's confined classes. One that stops searching may have
// been woken for such a class, and have taken another, or left more behind.
func (w *Worker) countIdle(n int64) {
	if w.turns == nil {
		return
	}
	for _, c := range w.pool.classes {
		if c.confinedTo[w.idling.sleeper] {
			c.idlers.Add(n)
		}
		if n < 0 && c.confinedTo != nil && w.Idle.Asleep() > 0 && c.hasWork() {
			c.notify()
		}
	}
}

// preemptLower makes the workers of lower priorities look up after their current task.
func (c *class) preemptLower() {
	for lower := range c.pool.ranks[c.number].Below.All() {
		if flag := &c.pool.classes[lower].preempt; flag.Load() == 0 {
			flag.Store(1)
		}
	}
}

// clearPreempt clears the flag if there is no reason for it.
//
// Ordering: a producer queues a task or takes a permit, then reads the flag; this clears the flag,
// then looks again.
func (c *class) clearPreempt() {
	if !c.outranked() {
		if c.preempt.Store(0); c.outranked() {
			c.preempt.Store(1)
		}
	}
}

func (c *class) outranked() bool {
	for number := range c.pool.ranks[c.number].Above.All() {
		// A task on its way from a queue to a worker, or back, is covered by that worker's permit.
		if higher := c.pool.classes[number]; higher.permits.Load() > 0 || higher.queued() > 0 || higher.permits.Load() > 0 {
			return true
		}
	}
	return false
}
