package stress

import (
	"errors"
	"fmt"

	"github.com/spindle/spindle/sched"
)

// compare complains of each way in which the ended execution differs from the serial run.
func (e *execution) compare() {
	s := interpret(e.program, func(n *node) bool { return e.records[n.id].refused })
	for _, n := range e.program.nodes {
		r, fate, want := &e.records[n.id], s.fates[n.id], s.results[n.id]
		starts := r.starts.Load()
		switch {
		case starts > 1:
			e.complain(n, "ran %d times", starts)
		case starts == 0 && (fate == surely || r.owed):
			e.complain(n, "was lost")
		case starts == 1 && (fate == never || r.forbidden):
			e.complain(n, "ran, but should not have")
		case starts == 0:
		case !r.returned && len(want.escaping) == 0:
			e.complain(n, "never returned")
		case r.returned && want.aborts:
			e.complain(n, "returned, but should have panicked")
		case r.returned && r.value != want.value && (!want.shaky || r.value != spoiled && want.value != spoiled):
			e.complain(n, "has the value %d, and %d in the serial run", r.value, want.value)
		case n.op == opRun && !r.refused:
			e.compareRun(n, r.err, s.runs[n])
		}
		for item := n.firstItem; item < n.firstItem+n.items; item++ {
			if runs := e.items[item].Load(); runs != starts && (runs > 0 || !r.partial) {
				e.complain(n, "item %d ran %d times", item, runs)
				break
			}
		}
	}
}

func (e *execution) compareRun(n *node, err error, want *serialRun) {
	if err == nil {
		if want.fails {
			e.complain(n, "returned nil, but should have failed")
		}
		return
	}
	cause, known := errors.AsType[fault](err)
	happened := func(f fault) bool { return want.mayEndWith(f) && (f == hurry || e.records[f].starts.Load() > 0) }
	if known && happened(cause) {
		return
	}
	if exit, ok := errors.AsType[*sched.PanicError](err); ok && !known && exit.Value == nil {
		for _, other := range e.program.nodes {
			if other.op == opGoexit && happened(fault(other.id)) {
				return
			}
		}
	}
	e.complain(n, "returned an error that none of its tasks gave: %v", err)
}

// compareCounts checks what the program has added to the counters, and reports
// whether the number of its tasks was known exactly.
func (e *execution) compareCounts(added counts) (exact bool, err error) {
	var tasks, slack, dropped, mutexEntries, stormEntries int64
	faulty := e.program.hurried
	for _, n := range e.program.nodes {
		r := &e.records[n.id]
		if r.starts.Load() == 0 {
			continue
		}
		tasks, slack, dropped = tasks+int64(r.tasks), slack+int64(r.slack), dropped+int64(r.dropped)
		switch n.op {
		case opMutex:
			mutexEntries++
		case opLockStorm:
			stormEntries += int64(n.items)
		case opCancel, opFail, opPanic, opGoexit:
			faulty = true
		}
	}
	switch counted := added.finished + added.cancelled + added.inlined; {
	case counted < tasks || counted > tasks+slack:
		err = fmt.Errorf("the counters have %+v, but %d to %d tasks and forks were submitted", added, tasks, tasks+slack)
	case added.cancelled < dropped || added.cancelled > 0 && !faulty:
		err = fmt.Errorf("the counters have %d cancelled, but %d futures were dropped", added.cancelled, dropped)
	case added.acquired != mutexEntries+stormEntries:
		err = fmt.Errorf("the counters have %d acquisitions, but there were %d", added.acquired, mutexEntries+stormEntries)
	case int64(e.locks.stormEntries) != stormEntries:
		err = fmt.Errorf("%d increments under a mutex gave %d", stormEntries, e.locks.stormEntries)
	}
	return slack == 0, err
}
