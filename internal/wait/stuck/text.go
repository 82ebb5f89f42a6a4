package stuck

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spindle/spindle/internal/text"
	"github.com/spindle/spindle/internal/wait"
)

// The limits of a report. It says how much it has left out.
const (
	maxGroups = 30
	maxCycles = 5
	maxSteps  = 10
)

type describer struct {
	*Graph
	Traces
	out strings.Builder
}

// Describe returns the report: lines of printable text, each with its newline.
func (g *Graph) Describe(traces Traces) string {
	d := &describer{Graph: g, Traces: traces}
	d.writeCycles()
	d.writeGroups()
	return d.out.String()
}

func (d *describer) printf(format string, args ...any) { fmt.Fprintf(&d.out, format, args...) }

func (d *describer) writeCycles() {
	cycles := d.cycles(0)
	for _, cycle := range cycles[:min(len(cycles), maxCycles)] {
		d.printf("A cycle of %s, each waiting for the next and the last for the first:\n", count(len(cycle), ""))
		for _, t := range cycle[:min(len(cycle), maxSteps)] {
			d.printf("  %s (goroutine %d) %s\n", one(t), t.Number, d.doing(t))
		}
		if len(cycle) > maxSteps {
			d.printf("  and %d more\n", len(cycle)-maxSteps)
		}
	}
	if len(cycles) > maxCycles {
		d.printf("More cycles: %d\n", len(cycles)-maxCycles)
	}
}

// A likeness is what the tasks of one group share.
type likeness struct{ name, doing, because string }

type group struct {
	likeness
	first *Task // it has waited longest
	size  int
}

func (d *describer) writeGroups() {
	var groups []*group
	index := map[likeness]*group{}
	for _, t := range d.tasks {
		if t.Foreign || !t.Waiting && !t.Active {
			continue
		}
		like := likeness{t.Name, d.doing(t), d.because(t)}
		if index[like] == nil {
			index[like] = &group{likeness: like, first: t}
			groups = append(groups, index[like])
		}
		index[like].size++
	}
	if len(groups) == 0 {
		d.printf("No task is waiting or running.\n")
	}
	slices.SortStableFunc(groups, func(a, b *group) int { return cmp.Compare(b.first.Hold.Kind, a.first.Hold.Kind) }) // locks first
	for _, g := range groups[:min(len(groups), maxGroups)] {
		d.printf("%s %s", count(g.size, g.name), g.doing)
		if g.first.Waiting {
			d.printf(", for %v", g.first.Waited.Round(time.Millisecond))
			if g.size > 1 {
				d.printf(" at most")
			}
		}
		if d.printf("\n"); g.because != "" {
			d.printf("  %s\n", g.because)
		}
	}
	if len(groups) > maxGroups {
		rest := 0
		for _, g := range groups[maxGroups:] {
			rest += g.size
		}
		d.printf("and %d more, in %d groups\n", rest, len(groups)-maxGroups)
	}
}

func quoted(name string) string {
	if name == "" {
		return ""
	}
	return ` "` + text.Escape(name) + `"`
}

func one(t *Task) string {
	if t.Foreign {
		return "a task" + quoted(t.Name) + " of another runtime"
	}
	return "a task" + quoted(t.Name)
}

func count(n int, name string) string {
	if n == 1 {
		return "1 task" + quoted(name)
	}
	return fmt.Sprint(n, " tasks", quoted(name))
}

// doing says what a task does, and where.
func (d *describer) doing(t *Task) string {
	trace := d.byNumber[t.Number]
	var what string
	switch {
	case t.wantsLock():
		what = "waiting for " + t.Hold.Kind + quoted(t.ForName)
		if t.Hold.WriterWaits && strings.Contains(trace.call, ".RLock") {
			what += " behind a writer"
		}
	case t.Waiting && strings.HasPrefix(trace.call, "lock."):
		what = "waiting in " + trace.call + quoted(t.ForName)
	case t.Waiting:
		what = "waiting in " + cmp.Or(trace.call, "a call")
	case !t.Active:
		what = "ready to run"
	case trace.state == "" || strings.HasPrefix(trace.state, "run") || trace.state == "preempted":
		what = "running"
	default:
		what = "blocking a worker (" + text.Escape(trace.state) + ")"
	}
	if what += " at " + text.Escape(cmp.Or(trace.line, "an unknown line")); t.Deadline {
		what += ", with a deadline"
	}
	return what
}

// because says who can end a task's wait, if anything is known.
func (d *describer) because(t *Task) string {
	held, ahead := "held by ", d.ahead(t)
	if t.Hold.Kind == "semaphore" {
		held = "permits are held, perhaps among others, by "
	}
	switch ended, abandoned := d.endedHolder(t); {
	case !t.wantsLock() && len(ahead) == 0:
		return ""
	case !t.wantsLock() && len(ahead) > 1:
		return fmt.Sprintf("needs %d waiting tasks, such as %s %s", len(ahead), one(ahead[0]), d.doing(ahead[0]))
	case !t.wantsLock():
		return "needs " + one(ahead[0]) + " " + d.doing(ahead[0])
	case slices.Contains(ahead, t):
		return held + "itself"
	case abandoned:
		return held + "a task" + quoted(ended.Name) + " that has ended" + lockedAt(ended)
	case len(ahead) > 0:
		return held + one(ahead[0]) + " " + d.doing(ahead[0])
	case len(t.Hold.Holders) > 0:
		return held + "a goroutine that is no task" + lockedAt(t.Hold.Holders[0])
	}
	return "the holder is unknown"
}

func lockedAt(holder wait.Holder) string {
	if line := holder.Line(); line != "" {
		return "; it locked at " + text.Escape(line)
	}
	return ""
}
