package top

import (
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spindle/spindle/internal/text"
)

// workerLines gives each worker a line if they fit, else a short bar in a grid, else a share of one.
func (v *Interval) workerLines(width, height int) []line {
	const wide, narrow = "%5s%6s%5s%6s%5s%8s%6s", "%5s%8s"
	labelWidth := 6
	for _, w := range v.workers {
		labelWidth = max(labelWidth, min(len(w.label())+1, 16))
	}
	columns := func(task, scheduling, locks, blocked, idle, rate, queue string) string {
		if width < 66 {
			return fmt.Sprintf(narrow, task, rate)
		}
		return fmt.Sprintf(wide, task, scheduling, locks, blocked, idle, rate, queue)
	}
	titles := columns("task", "sched", "lock", "block", "idle", "tasks/s", "queue")
	barWidth := max(width-labelWidth-len(titles)-1, 4)
	full := func(label string, r row) line {
		_, wall := r.times()
		share := func(m measure) string { return r.format(m, wall, text.Percent) }
		return slices.Concat(styled(ordinary, "%s", pad(label, labelWidth)), bar(r, barWidth), styled(ordinary, " %s",
			columns(share(taskTime), share(schedulingTime), share(lockTime), share(blockedTime), share(idleTime), v.rate(r, finished), r.level(queued))))
	}
	legend := "# task + sched L lock B block . idle"
	if len(legend) > barWidth {
		legend = "# task + sched L lock B block"
	}
	if slices.ContainsFunc(v.workers, func(w row) bool { parts, _ := w.times(); return parts[5] > 0 }) {
		legend = "# task ? overhead"
	}
	lines := []line{styled(heading, "%s%s %s", pad("", labelWidth), pad(legend, barWidth), titles), full("all", v.total)}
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
		*l = slices.Concat(*l, styled(ordinary, "%*s ", labelWidth, label), bar(sum(members), max(width/across-labelWidth-2, 1)), styled(ordinary, " "))
	}
	return lines
}

// bar rounds where each part ends, so that the parts always fill it.
func bar(r row, width int) (l line) {
	parts, wall := r.times()
	if wall == 0 || math.IsInf(wall, 0) {
		return styled(ordinary, "%*s", width, "")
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
