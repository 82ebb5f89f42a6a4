package stuck

import (
	"cmp"
	"slices"
	"time"

	"github.com/spindle/spindle/internal/wait"
)

// A Graph leads from each waiting task to the tasks that must go on first.
type Graph struct {
	tasks   []*Task // those that have waited longest first
	byID    map[Identity]*Task
	delayed map[Key][]*Task // by the tasks listed
}

// NewGraph takes over a list of all the tasks of the process.
func NewGraph(tasks []*Task) *Graph {
	slices.SortFunc(tasks, func(a, b *Task) int { return cmp.Or(cmp.Compare(b.Waited, a.Waited), cmp.Compare(a.Number, b.Number)) })
	g := &Graph{tasks, make(map[Identity]*Task, len(tasks)), map[Key][]*Task{}}
	for _, t := range tasks {
		g.byID[t.Identity] = t
		for _, key := range t.Delays {
			g.delayed[key] = append(g.delayed[key], t)
		}
	}
	return g
}

func identityOf(h wait.Holder) Identity { return Identity{h.Goroutine, h.Serial} }

// endedHolder returns a task that has ended while it holds the lock that t waits for.
func (g *Graph) endedHolder(t *Task) (holder wait.Holder, found bool) {
	for _, h := range t.Hold.Holders {
		if h.Serial != 0 && g.byID[identityOf(h)] == nil {
			return h, true
		}
	}
	return holder, false
}

// ahead returns the tasks that t is known to wait for.
func (g *Graph) ahead(t *Task) (tasks []*Task) {
	if !t.wantsLock() {
		return g.delayed[t.For]
	}
	for _, h := range t.Hold.Holders {
		if holder := g.byID[identityOf(h)]; holder != nil {
			tasks = append(tasks, holder)
		}
	}
	return tasks
}

// firm reports whether t has waited for age, and has no way out of its own.
func firm(t *Task, age time.Duration) bool {
	return t.Waiting && t.Waited >= age && !t.Deadline && !t.Outside && (t.Hold.Firm || !t.wantsLock())
}

// cycles returns cycles of firm waits that share no task. It does not recurse, for
// a chain may be as long as there are tasks.
func (g *Graph) cycles(age time.Duration) (cycles [][]*Task) {
	const left = -1
	type step struct {
		ahead []*Task
		free  int // from here on, the path is in no cycle
	}
	place := map[*Task]int{} // on the path, from 1
	var path []*Task
	for steps := []step{{ahead: g.tasks}}; len(steps) > 0; {
		top := &steps[len(steps)-1]
		if len(top.ahead) == 0 {
			free := min(top.free, len(path)-1)
			if steps = steps[:len(steps)-1]; len(path) > 0 {
				place[path[len(path)-1]], path = left, path[:len(path)-1]
				steps[len(steps)-1].free = free
			}
			continue
		}
		t := top.ahead[0]
		top.ahead = top.ahead[1:]
		switch at := place[t]; {
		case at == 0 && firm(t, age):
			path = append(path, t)
			place[t] = len(path)
			steps = append(steps, step{g.ahead(t), top.free})
		case at > top.free:
			cycles, top.free = append(cycles, slices.Clone(path[at-1:])), len(path)
		}
	}
	return slices.DeleteFunc(cycles, func(cycle []*Task) bool { return !slices.ContainsFunc(cycle, isOwn) })
}

func isOwn(t *Task) bool { return !t.Foreign }

// A Finding is a sign that tasks are stuck.
type Finding struct {
	Culprits []Identity // it is not new if it shares one with an earlier finding
	Unproven bool       // it holds only if [Traces.Quiet]
}

// Findings returns the reasons for a report that nobody asked for, given how long
// a wait must have lasted.
func (g *Graph) Findings(age time.Duration) (findings []Finding) {
	for _, cycle := range g.cycles(age) {
		var f Finding
		for _, t := range cycle {
			f.Culprits = append(f.Culprits, t.Identity)
		}
		findings = append(findings, f)
	}
	// A task may unlock what another has locked, so the rest needs all to stand still.
	if slices.ContainsFunc(g.tasks, func(t *Task) bool { return t.Active || t.Outside }) {
		return findings
	}
	var unknown []Identity
	ended, closed := map[Identity]bool{}, len(findings) == 0
	for _, t := range g.tasks {
		switch holder, abandoned := g.endedHolder(t); {
		case !t.Waiting || t.Foreign:
		case !firm(t, age), !t.wantsLock() && len(g.ahead(t)) == 0:
			closed = false
		case abandoned && !ended[identityOf(holder)]:
			ended[identityOf(holder)] = true
			findings = append(findings, Finding{Culprits: []Identity{identityOf(holder)}})
		case t.wantsLock() && len(t.Hold.Holders) == 0:
			unknown = append(unknown, t.Identity)
		}
	}
	if closed && len(findings) == 0 && len(unknown) > 0 {
		return []Finding{{unknown, true}}
	}
	return findings
}
