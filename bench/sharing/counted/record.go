package counted

import (
	"fmt"
	"reflect"
	"runtime"
)

const (
	lineSize = 64
	unshared = "(any, while the line had one writer)" // in place of a site
)

// Counts are those of one site, or a sum of them.
type Counts struct {
	Writes      int
	Shared      int // writes to a line that several workers write, other than by stealing
	Moves       int // writes to a line that another worker wrote last
	Locks       int
	SharedLocks int
}

// Add adds d to c.
func (c *Counts) Add(d Counts) {
	*c = Counts{c.Writes + d.Writes, c.Shared + d.Shared, c.Moves + d.Moves, c.Locks + d.Locks, c.SharedLocks + d.SharedLocks}
}

// A Report is what the workers have written since Reset.
type Report struct {
	Sites   [Idling + 1]map[string]Counts // by phase, then by file and line
	Hottest int                           // the moves of the line that moved most, in any phase

	// The workload fills in the rest.
	Tasks, Workers int // how many ran, and how many workers ran any
}

type line struct {
	last    int // worker
	writer  int // the latest that was not stealing, or -1
	several bool
	moves   int
	uses    []use
}

type use struct {
	pc    uintptr
	phase Phase
	Counts
}

var lines = map[uintptr]*line{}

// write records that its caller's caller writes to word, and thereby holds locks more mutexes.
func write(word any, locks int) {
	worker := Worker()
	if worker < 0 {
		return
	}
	step(worker)
	cores[worker].held += locks
	mu.Lock()
	defer mu.Unlock()
	address, phase := reflect.ValueOf(word).Pointer(), cores[worker].phase
	l := lines[address/lineSize]
	if l == nil {
		l = &line{last: worker, writer: -1}
		lines[address/lineSize] = l
	}
	if phase != Stealing {
		l.several = l.several || l.writer >= 0 && l.writer != worker
		l.writer = worker
	}
	var pc [1]uintptr
	if l.several || l.last != worker { // finding the site is most of the cost
		runtime.Callers(3, pc[:])
	}
	c := l.countsOf(pc[0], phase)
	if c.Writes++; locks > 0 {
		c.Locks++
	}
	if l.last != worker {
		l.last = worker
		l.moves++
		c.Moves++
	}
}

func (l *line) countsOf(pc uintptr, phase Phase) *Counts {
	for i := range l.uses {
		if u := &l.uses[i]; u.pc == pc && u.phase == phase {
			return &u.Counts
		}
	}
	l.uses = append(l.uses, use{pc: pc, phase: phase})
	return &l.uses[len(l.uses)-1].Counts
}

// Reset zeroes the counts, and remembers who has written each line.
func Reset() {
	mu.Lock()
	defer mu.Unlock()
	for _, l := range lines {
		l.moves, l.uses = 0, l.uses[:0]
	}
}

// Read returns the counts.
func Read() (r Report) {
	mu.Lock()
	defer mu.Unlock()
	for phase := range r.Sites {
		r.Sites[phase] = map[string]Counts{}
	}
	names := map[uintptr]string{0: unshared}
	for _, l := range lines {
		r.Hottest = max(r.Hottest, l.moves)
		for _, u := range l.uses {
			if names[u.pc] == "" {
				frame, _ := runtime.CallersFrames([]uintptr{u.pc}).Next()
				names[u.pc] = fmt.Sprintf("%s:%d", frame.File, frame.Line)
			}
			if l.several {
				u.Shared, u.SharedLocks = u.Writes, u.Locks
			}
			u.Add(r.Sites[u.phase][names[u.pc]])
			r.Sites[u.phase][names[u.pc]] = u.Counts
		}
	}
	return r
}
