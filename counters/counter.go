package counters

import (
	"fmt"
	"strings"
	"time"

	"github.com/spindle/spindle/internal/reading"
)

// A counter is one figure: a type, at a place, of some locks or tasks, in a reading.
type counter struct {
	kind      *kind
	process   *reading.Process
	place     place
	locks     []reading.Lock
	task      *string // the name of the tasks that it covers; nil for all tasks
	parameter string  // the @ and the escaped name of its lock or its tasks, or ""
}

func (c counter) ofLock(l *reading.Lock) counter {
	c.locks, c.parameter = []reading.Lock{*l}, "@"+escapeName(l.Name)
	return c
}

func (c counter) ofTasks(name string) counter {
	c.task, c.parameter = &name, "@"+escapeName(name)
	return c
}

// work returns what a worker did for the counter's tasks.
func (c counter) work(w *reading.Worker) reading.Named {
	if c.task != nil {
		return w.Named[*c.task]
	}
	return reading.Named{Task: w.Task, Tasks: w.Tasks, Phases: w.Phases, Cancelled: w.Cancelled, Durations: w.Durations}
}

// An identity is the same for every spelling of a counter.
type identity struct {
	kind      *kind
	level     level
	first     reading.WorkerID
	parameter string
}

func (c counter) identity() identity {
	id := identity{kind: c.kind, level: c.place.level, parameter: c.parameter}
	if len(c.place.members) > 0 {
		id.first = c.place.members[0].id
	}
	return id
}

func (c counter) name() string {
	object, rest, _ := strings.Cut(c.kind.name[1:], "/")
	return "/" + object + "{" + thisLocality + "/" + c.place.label + "}/" + rest + c.parameter
}

// absence returns why the counter has no figure at its place, or nil if it has one.
func (c counter) absence() error {
	if c.kind.user != nil && c.user().Absent != "" {
		return absence(c.user().Absent)
	}
	if c.kind.needs != needsPinning {
		return nil
	}
	for _, m := range c.place.members {
		if m.Unpinned != "" {
			return absence(fmt.Sprintf("worker %d of pool %s is not pinned: %s", m.id.Index, m.pool, m.Unpinned))
		}
	}
	return nil
}

func (c counter) sample() Sample {
	s := Sample{Name: c.name(), Unit: c.kind.unit, Time: time.Duration(uptime(c)), Sequence: 1}
	if c.kind.user != nil {
		return c.userFigure(s)
	}
	if c.kind.histogram != nil {
		counts := c.kind.histogram(c)
		s.Histogram = (*Histogram)(&counts)
		return s.WithInt(counts.Mean())
	}
	figure := c.kind.read(c)
	if s.Unit == unitSeconds {
		s.Value = float64(figure) / float64(time.Second)
	} else {
		s.Value, s.whole = float64(figure), figure
	}
	return s
}
