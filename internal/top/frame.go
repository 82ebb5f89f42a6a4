package top

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/rivo/uniseg"

	"github.com/spindle/spindle/internal/human"
	"github.com/spindle/spindle/internal/spelling"
)

// A look is how text is drawn. The first five are the parts of a bar, in the order of [row.times].
type look int

const (
	ordinary look = iota + 5
	heading
	warning
)

// marks tell the parts of a bar apart without colour.
const marks = "#+L.?"

type span struct {
	text string
	look look
}

type line []span

func text(l look, format string, values ...any) line {
	return line{{fmt.Sprintf(format, values...), l}}
}

// frame lays a state out in at most width by height cells, with no control characters.
func frame(s State, width, height int) []line {
	lines := []line{text(heading, "spindle top  %s", s.Title), status(s)}
	if v := s.Interval; v != nil {
		lines = append(lines, v.body(width, height-len(lines))...)
	}
	lines = lines[:max(min(len(lines), height), 0)]
	for _, l := range lines {
		room := width
		for i := range l {
			l[i].text = clip(spelling.Printable(l[i].text), room)
			room -= uniseg.StringWidth(l[i].text)
		}
	}
	return lines
}

func status(s State) (l line) {
	v := s.Interval
	switch {
	case s.Problem != "":
		l = text(warning, "%s  ", s.Problem)
	case s.Silence > 0 && v == nil:
		return text(warning, "no counters after %v; are they printed at an interval, by a Spindle program?", s.Silence.Round(time.Second))
	case s.Silence > 0:
		l = text(warning, "no sample for %v: ended or stalled  ", s.Silence.Round(time.Second))
	case v == nil:
		return text(ordinary, "waiting for counters")
	}
	if v == nil {
		return l
	}
	if v.at > 0 {
		l = append(l, text(ordinary, "at %.1f s, ", v.at.Seconds())...)
	}
	return append(l, text(ordinary, "over %.2f s: %d workers, %s queued, %s suspended",
		v.length.Seconds(), len(v.workers), v.total.level(queued), v.total.level(suspended))...)
}

// body gives locks and names up to a quarter of the height each, and more if the workers leave it.
func (v *Interval) body(width, height int) []line {
	if len(v.total.figures)+len(v.locks)+len(v.names) == 0 {
		return []line{text(warning, "the samples have no counters of workers, locks or tasks")}
	}
	room := max(height/4, (height-len(v.workers)-3)/2)
	nameWidth := min(max(width-46, 8), 40)
	locks := section(v.locks, room, "lock", nameWidth, "  idles  waiting    held    taken/s  waiters", func(r row) string {
		return fmt.Sprintf("%7s %8s %7s %10s %8s", v.mean(r, lockTime), v.mean(r, waitTime), v.share(r, holdTime), v.rate(r, acquired), r.level(waiters))
	})
	names := section(v.names, room, "task name", nameWidth, "workers  tasks/s", func(r row) string {
		return fmt.Sprintf("%7s %8s", v.mean(r, taskTime), v.rate(r, finished))
	})
	return slices.Concat(v.workerLines(width, height-len(locks)-len(names)), locks, names)
}

func section(rows []row, height int, title string, nameWidth int, columns string, figures func(row) string) []line {
	shown := min(len(rows), height-2, 10)
	if shown <= 0 {
		return nil
	}
	if shown < len(rows) {
		title += fmt.Sprintf(" (%d of %d)", shown, len(rows))
	}
	lines := []line{nil, text(heading, "%s %s", pad(title, nameWidth), columns)}
	for _, r := range rows[:shown] {
		lines = append(lines, text(ordinary, "%s %s", pad(r.where()+r.name, nameWidth), figures(r)))
	}
	return lines
}

// workerLines gives each worker a line if they fit, else a short bar in a grid, else a share of one.
func (v *Interval) workerLines(width, height int) []line {
	const wide, narrow = "%5s%6s%5s%5s%8s%6s", "%5s%8s"
	labelWidth := 6
	for _, w := range v.workers {
		labelWidth = max(labelWidth, min(len(w.label())+1, 16))
	}
	columns := func(task, scheduling, locks, idle, rate, queue string) string {
		if width < 60 {
			return fmt.Sprintf(narrow, task, rate)
		}
		return fmt.Sprintf(wide, task, scheduling, locks, idle, rate, queue)
	}
	titles := columns("task", "sched", "lock", "idle", "tasks/s", "queue")
	barWidth := max(width-labelWidth-len(titles)-1, 4)
	full := func(label string, r row) line {
		_, wall := r.times()
		share := func(m measure) string { return r.format(m, wall, human.Percent) }
		return slices.Concat(text(ordinary, "%s", pad(label, labelWidth)), bar(r, barWidth), text(ordinary, " %s",
			columns(share(taskTime), share(schedulingTime), share(lockTime), share(idleTime), v.rate(r, finished), r.level(queued))))
	}
	legend := "# task + sched L lock . idle"
	if slices.ContainsFunc(v.workers, func(w row) bool { parts, _ := w.times(); return parts[4] > 0 }) {
		legend = "# task ? overhead"
	}
	lines := []line{text(heading, "%s%s %s", pad("", labelWidth), pad(legend, barWidth), titles), full("all", v.total)}
	if height -= len(lines); len(v.workers) <= height {
		for _, w := range v.workers {
			lines = append(lines, full(w.label(), w))
		}
		return lines
	}
	if height <= 0 {
		return lines
	}
	return append(lines, grid(v.workers, width, height)...)
}

func grid(workers []row, width, height int) []line {
	const leastBar = 8
	digits := len(strconv.Itoa(len(workers) - 1))
	labelWidth, group := digits, 1
	if fitting := func() int { return height * max(width/(labelWidth+2+leastBar), 1) }; len(workers) > fitting() {
		labelWidth = 2*digits + 1
		group = (len(workers)-1)/fitting() + 1
	}
	across := (len(workers)-1)/group/height + 1
	down := (len(workers)-1)/group/across + 1
	lines := make([]line, down)
	for first := 0; first < len(workers); first += group {
		members, label := workers[first:min(first+group, len(workers))], strconv.Itoa(first)
		if len(members) > 1 {
			label += fmt.Sprint("-", first+len(members)-1)
		}
		l := &lines[first/group%down]
		*l = slices.Concat(*l, text(ordinary, "%*s ", labelWidth, label), bar(sum(members), max(width/across-labelWidth-2, 1)), text(ordinary, " "))
	}
	return lines
}

// bar rounds where each part ends, so that the parts always fill it.
func bar(r row, width int) (l line) {
	parts, wall := r.times()
	if wall == 0 || math.IsInf(wall, 0) {
		return text(ordinary, "%*s", width, "")
	}
	var before float64
	drawn := 0
	for i, part := range parts {
		before += part
		end := int(math.Round(before / wall * float64(width)))
		l, drawn = append(l, span{strings.Repeat(marks[i:i+1], end-drawn), look(i)}), end
	}
	return l
}

func (r row) label() string {
	if r.name == "" || r.name == "default" {
		return r.where() + strconv.Itoa(r.worker)
	}
	return fmt.Sprint(r.where(), r.name, "/", r.worker)
}

// where begins the label of a worker or a lock in a job.
func (r row) where() string {
	if !r.inJob {
		return ""
	}
	return fmt.Sprint("L", r.locality, " ")
}

// format writes a figure over a divisor, or a dash if the source lacks either.
func (r row) format(m measure, divisor float64, write func(float64) string) string {
	if value, known := r.figures[m]; known && divisor > 0 {
		return write(value / divisor)
	}
	return "-"
}

func (r row) level(m measure) string             { return r.format(m, 1, count) }
func (v *Interval) rate(r row, m measure) string { return r.format(m, v.length.Seconds(), count) }
func (v *Interval) share(r row, m measure) string {
	return r.format(m, float64(v.length), human.Percent)
}

// mean writes a time as how many were at it, on average.
func (v *Interval) mean(r row, m measure) string {
	return r.format(m, float64(v.length), func(x float64) string { return fmt.Sprintf("%.2f", x) })
}

func count(n float64) string {
	switch {
	case n >= 999.95e6:
		return fmt.Sprintf("%.1fG", n/1e9)
	case n >= 999.95e3:
		return fmt.Sprintf("%.1fM", n/1e6)
	case n >= 1e4:
		return fmt.Sprintf("%.1fk", n/1e3)
	case n < 10 && n != math.Trunc(n):
		return fmt.Sprintf("%.1f", n)
	}
	return fmt.Sprintf("%.0f", n)
}

func clip(s string, width int) string {
	for clusters := uniseg.NewGraphemes(s); clusters.Next(); {
		if width -= clusters.Width(); width < 0 {
			end, _ := clusters.Positions()
			return s[:end]
		}
	}
	return s
}

func pad(s string, width int) string {
	if s = spelling.Printable(s); uniseg.StringWidth(s) > width {
		s = clip(s, width-1) + "~"
	}
	return s + strings.Repeat(" ", max(width-uniseg.StringWidth(s), 0))
}
