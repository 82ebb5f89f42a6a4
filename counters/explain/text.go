package explain

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/spindle/spindle/internal/text"
)

// String returns the report as a short text, safe for a terminal. The verdict
// comes last, where a terminal still shows it.
func (r *Report) String() string {
	var t prose
	if len(r.Runs) > 1 {
		t.scaling(r.Runs)
	}
	if len(r.Runs) > 0 {
		t.run(&r.Runs[len(r.Runs)-1])
	}
	if r.Bound != nil {
		t.bound(r.Bound)
	}
	for _, note := range r.Notes {
		t.line("%s", note)
	}
	if len(r.Notes) > 0 {
		t.line("")
	}
	t.line("%s", r.Verdict.Summary)
	for _, next := range r.Verdict.Next {
		t.line("Next: %s", next)
	}
	return t.String()
}

// WriteTo writes what [Report.String] returns, in one call of w.
func (r *Report) WriteTo(w io.Writer) (int64, error) {
	n, err := io.WriteString(w, r.String())
	return int64(n), err
}

type prose struct{ strings.Builder }

// line escapes everything, since a report may have come from a file.
func (t *prose) line(format string, args ...any) {
	t.WriteString(text.Printable(fmt.Sprintf(format, args...)) + "\n")
}

func (t *prose) scaling(runs []Run) {
	if runs[0].OfProcess {
		t.line("   CPUs       wall  speed-up  efficiency   CPU time  verdict")
	} else {
		t.line("workers       wall  speed-up  efficiency   busy  mean task  verdict")
	}
	for _, run := range runs {
		verdict := strings.ReplaceAll(string(run.Verdict.Outcome), "-", " ")
		if run.Verdict.Outcome == Explained {
			verdict = run.Verdict.Cause.Title()
		}
		if run.OfProcess {
			t.line("%7d %10s %9.2f %11s %10s  %s", run.Workers, text.Duration(run.Wall), run.SpeedUp, text.Percent(run.Efficiency), text.Duration(run.CPU), verdict)
			continue
		}
		t.line("%7d %10s %9.2f %11s %6.2f %10s  %s", run.Workers, text.Duration(run.Wall), run.SpeedUp, text.Percent(run.Efficiency), run.Busy, text.Duration(run.MeanTask), verdict)
	}
	t.line("")
}

func (t *prose) run(run *Run) {
	workers := run.Width()
	if run.Localities > 0 {
		workers += fmt.Sprintf(" on %d localities", run.Localities)
	}
	t.line("Where the time went: %s × %s = %s", workers, text.Duration(run.Wall), text.Duration(float64(run.Workers)*run.Wall))
	rest := Part{Kind: "the rest"}
	row := func(p Part) { t.line("  %5.1f%% %9s  %s", 100*p.Share, text.Duration(p.Time), p.Kind.Title()) }
	for _, part := range run.Split {
		if part.Kind == Useful || part.Share >= 0.01 {
			row(part)
		} else {
			rest.Time, rest.Share = rest.Time+part.Time, rest.Share+part.Share
		}
	}
	if rest.Share >= 0.0005 {
		row(rest)
	}
	t.line("")
	for i, c := range run.Causes {
		t.line("%d. %s: %s (%s)", i+1, c.title(), text.Duration(c.Cost), text.Percent(c.Share))
		for _, sentence := range slices.Concat(c.Lines(), c.Evidence) {
			t.line("   %s", sentence)
		}
		t.line("   Try: %s", c.Try)
		if c.Gain > 0 {
			t.line("   Gain: up to %.2f times as fast on %s.", c.Gain, run.Width())
		}
		t.line("")
	}
}

func (t *prose) bound(b *Bound) {
	if b.Span > 0 {
		t.line("Parallelism %.1f: %s of work over a span of %s.", b.Parallelism, text.Duration(b.Work), text.Duration(b.Span))
		var steps []string
		for _, step := range b.CriticalPath[:min(len(b.CriticalPath), 5)] {
			steps = append(steps, step.Name+" "+text.Percent(step.Time/b.Span))
		}
		t.line("Critical path: %s.", strings.Join(steps, ", "))
	}
	with, without := b.SpeedUp(manyWorkers), b.SpeedUpWithoutLock(manyWorkers)
	switch {
	case with == manyWorkers:
		t.line("Neither the span nor a lock limits the speed-up on up to %d workers.", manyWorkers)
	case without == with:
		t.line("%d workers can give a speed-up of at most %.1f.", manyWorkers, with)
	case b.Span > 0 && without == manyWorkers:
		t.line("%d workers can give a speed-up of at most %.1f; without the lock %q, nothing measured limits it.", manyWorkers, with, b.Lock)
	case b.Span > 0:
		t.line("%d workers can give a speed-up of at most %.1f; without the lock %q, %.1f.", manyWorkers, with, b.Lock, without)
	default:
		t.line("While the lock %q admits one task at a time, %d workers can give a speed-up of at most %.1f.", b.Lock, manyWorkers, with)
	}
	t.line("")
}

// Width returns the number of workers or of CPUs, with its noun.
func (run *Run) Width() string {
	if run.OfProcess {
		return text.Count(run.Workers, "CPU")
	}
	return text.Count(run.Workers, "worker")
}

func (c *Cause) title() string {
	switch {
	case c.Where == "":
		return c.Kind.Title()
	case c.Kind == Imbalance:
		return c.Kind.Title() + ", most of it on " + c.Where
	case c.Kind == ClassLimit:
		return fmt.Sprintf("the limit on the class %q", c.Where)
	case c.Kind == LockWait:
		return fmt.Sprintf("the lock %q", c.Where)
	}
	return fmt.Sprintf("%s, in %q", c.Kind.Title(), c.Where)
}

// nearlyAll gives a share that may be close to the whole, and never rounds it up to that.
func nearlyAll(share float64) string {
	if share > 0.99 && share < 1 {
		return fmt.Sprintf("%.1f%%", min(100*share, 99.9))
	}
	return text.Percent(share)
}
