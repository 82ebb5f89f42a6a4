package counters

import (
	"strconv"
	"strings"
	"time"

	"github.com/spindle/spindle/internal/measure/reading"
)

// A counter is one figure: a type, at a place, of some locks or tasks, in a reading.
type counter struct {
	kind      *kind
	process   *reading.Process
	place     *place
	locks     []reading.Lock
	task      *string // the name of the tasks that it covers; nil for all tasks
	parameter string  // the @ and the escaped name of its lock or its tasks, or ""
}

// ofLock narrows the counter to one of its locks.
func (c counter) ofLock(index int) counter {
	c.locks, c.parameter = c.locks[index:index+1], "@"+escapeName(c.locks[index].Name)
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
	kind       *kind // nil for a user's counter, whose rows are made anew for each reading of another locality
	serial     int64 // of a user's counter
	locality   int
	level      level
	first      reading.WorkerID
	parameter  string
	derivation string // the /statistics taken of it
}

func (c counter) identity() identity {
	id := identity{kind: c.kind, locality: c.process.Locality, level: c.place.level, parameter: c.parameter}
	if user := c.kind.user; user != nil {
		id.kind, id.serial, id.parameter = nil, user.Serial, c.kind.name
	}
	if len(c.place.members) > 0 {
		id.first = c.place.members[0].id
	}
	return id
}

func (c counter) name() string {
	object, rest, _ := strings.Cut(c.kind.name[1:], "/")
	return "/" + object + "{locality#" + strconv.Itoa(c.process.Locality) + "/" + c.place.label + "}/" + rest + c.parameter
}

// absence returns why the counter has no figure at its place, or nil if it has one.
func (c counter) absence() error {
	if c.kind.user != nil && c.user() == nil {
		return absence("its locality no longer has it")
	}
	if c.kind.user != nil && c.user().Absent != "" {
		return absence(c.user().Absent)
	}
	if c.kind.lacks == nil {
		return nil
	}
	return c.kind.lacks(c)
}

func unpinned(c counter) error {
	for _, m := range c.place.members {
		if why := m.LacksThread(); why != "" {
			return absence("worker " + strconv.Itoa(m.id.Index) + " of pool " + m.pool.Name + " " + why)
		}
	}
	return nil
}

func roaming(c counter) error {
	for _, m := range c.place.members {
		switch worker := "worker " + strconv.Itoa(m.id.Index) + " of pool " + m.pool.Name; {
		case m.Unpinned != "":
			return absence(worker + " is not pinned: " + m.Unpinned)
		case m.CPU < 0:
			return absence(worker + " is bound to several CPUs")
		}
	}
	return nil
}

const errUnsampled = absence("goroutines cannot be sampled in this build, on this CPU or in a synctest bubble")

func unsampled(c counter) error {
	for _, m := range c.place.members {
		if m.pool.Unsampled {
			return errUnsampled
		}
	}
	return untimed(c)
}

func unscheduled(c counter) error {
	for _, m := range c.place.members {
		if m.NoSchedstat != nil {
			return absence(m.NoSchedstat.Error())
		}
	}
	return unpinned(c)
}

func untimed(c counter) error {
	for _, m := range c.place.members {
		if m.pool.Untimed {
			return errUntimed
		}
	}
	pools := c.poolsOffWorkers()
	for i := range pools {
		if pools[i].Untimed {
			return errUntimed
		}
	}
	return nil
}

func (c counter) sample(name string) Sample {
	s := Sample{Name: name, Unit: c.kind.unit, Time: timestamp(c.process), Sequence: 1}
	s.Cumulative = c.kind.cumulative && (!c.kind.onSpan || c.task == nil) // another chain can become the longest
	if c.kind.user != nil {
		return c.userFigure(s)
	}
	if c.kind.histogram != nil {
		counts := c.kind.histogram(c)
		s.Histogram = newHistogram(counts)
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
