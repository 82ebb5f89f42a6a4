package top

import (
	"fmt"
	"slices"
	"time"

	"github.com/spindle/spindle/internal/text"
)

// frame lays a state out in at most width by height cells, with no control characters.
func frame(s State, width, height int) []line {
	lines := []line{styled(heading, "spindle top  %s", s.Title), status(s)}
	if v := s.Interval; v != nil {
		lines = append(lines, v.body(width, height-len(lines))...)
	}
	lines = lines[:max(min(len(lines), height), 0)]
	for _, l := range lines {
		room := width
		for i := range l {
			l[i].text = text.Fit(text.Printable(l[i].text), room)
			room -= text.Width(l[i].text)
		}
	}
	return lines
}

func status(s State) (l line) {
	v := s.Interval
	switch {
	case s.Problem != "":
		l = styled(warning, "%s  ", s.Problem)
	case s.Silence > 0 && v == nil:
		return styled(warning, "no counters after %v; are they printed at an interval, by a Spindle program?", s.Silence.Round(time.Second))
	case s.Silence > 0:
		l = styled(warning, "no sample for %v: ended or stalled  ", s.Silence.Round(time.Second))
	case v == nil:
		return styled(ordinary, "waiting for counters")
	}
	if v == nil {
		return l
	}
	if v.at > 0 {
		l = append(l, styled(ordinary, "at %.1f s, ", v.at.Seconds())...)
	}
	return append(l, styled(ordinary, "over %.2f s: %d workers, %s queued, %s suspended",
		v.length.Seconds(), len(v.workers), v.total.level(queued), v.total.level(suspended))...)
}

// body gives locks and names up to a quarter of the height each, and more if the workers leave it.
func (v *Interval) body(width, height int) []line {
	if len(v.total.figures)+len(v.locks)+len(v.names) == 0 {
		return []line{styled(warning, "the samples have no counters of workers, locks or tasks")}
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
	lines := []line{nil, styled(heading, "%s %s", pad(title, nameWidth), columns)}
	for _, r := range rows[:shown] {
		lines = append(lines, styled(ordinary, "%s %s", pad(r.where()+r.name, nameWidth), figures(r)))
	}
	return lines
}
