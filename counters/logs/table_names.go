package logs

import (
	"fmt"
	"slices"
	"strings"
)

// A section gives the counters of the standard report short titles. In its
// names, L stands for the locality, R for the row and C for the column's counter.
type section struct {
	corner, name string
	columns      [][2]string // the title and the counter
}

const overheadCorner = "overhead"

var (
	taskColumns = [][2]string{
		{"tasks", "count/cumulative"}, {"in tasks", "time/cumulative"}, {"overhead", "time/cumulative-overhead"}, {"idle-rate", "idle-rate"},
		{"mean task", "time/average"}, {"overall", "time/overall"}, {"p99", "time/p99"}, {"longest", "time/max"},
	}
	sections = []section{
		{"worker", "/threads{L/pool#default/worker-thread#R}/C", taskColumns},
		{"pool", "/threads{L/pool#R/total}/C", taskColumns},
		{"pool's worker", "/threads{L/pool#R}/C", taskColumns},
		{"all", "/threads{L/R/total}/C", taskColumns},
		{overheadCorner, "/threads{L/total/total}/time/overhead/RC", [][2]string{{"time", ""}}},
		{"task name", "/threads{L/total/total}/C@R", taskColumns},
		{"collector", "/runtime{L/R}/C", [][2]string{
			{"cycles", "count/gc-cycles"}, {"CPU time", "time/gc"}, {"pauses", "time/gc-pause"}, {"allocated", "memory/allocated"},
		}},
		{"class", "/classes{L/total/total}/C@R", [][2]string{{"tasks", "count/cumulative"}, {"in tasks", "time/cumulative"}, {"mean queued", "wait-time/pending"}}},
		{"lock", "/locks{L/total/total}/C@R", [][2]string{
			{"wait", "time/wait"}, {"idle-caused", "time/idle-caused"}, {"hold", "time/hold"}, {"held", "utilization"},
			{"acquired", "count/acquired"}, {"contended", "count/contended"}, {"waiters", "count/waiters"},
		}},
	}
)

// around returns what stands before and after the row in a counter's name.
func (s section) around(locality, counter string) (before, after string) {
	before, after, _ = strings.Cut(s.name, "R")
	return strings.Replace(strings.Replace(before, "C", counter, 1), "L", locality, 1), strings.Replace(after, "C", counter, 1)
}

// The grid for what fits in no other has whole names as its rows.
const listCorner, listColumn = "counter", "value"

// placeInTable puts a counter in a section, or else in a grid of its object,
// with places as rows.
func placeInTable(name string) (corner, row, column string) {
	name = strings.ReplaceAll(name, "  ", ` \u0020`) // two spaces end a cell
	n := cutName(name)
	locality, place, _ := strings.Cut(n.instance, "/")
	if !strings.HasPrefix(locality, "locality#") || place == "" || len(n.counter) < 2 || strings.ContainsAny(n.instance+n.counter, "@ ") {
		return listCorner, guardEnds(name), listColumn
	}
	for _, s := range sections {
		if !strings.HasPrefix(s.name, n.object+"{") || strings.HasSuffix(s.name, "@R") != (n.parameter != "") {
			continue
		}
		for _, c := range s.columns {
			before, after := s.around(locality, c[1])
			if len(name) > len(before)+len(after) && strings.HasPrefix(name, before) && strings.HasSuffix(name, after) {
				return strings.TrimSuffix(s.corner+" of "+locality, " of locality#0"), guardEnds(name[len(before) : len(name)-len(after)]), c[0]
			}
		}
	}
	return n.object + "{" + locality + "}", guardEnds(place + n.parameter), n.counter[1:]
}

// guardEnds escapes what a reader would take for a margin or a quote mark.
func guardEnds(text string) string {
	if strings.IndexAny(text, " >`") == 0 {
		text = fmt.Sprintf(`\u%04x`, text[0]) + text[1:]
	}
	if trimmed, ok := strings.CutSuffix(text, " "); ok {
		return trimmed + `\u0020`
	}
	return text
}

func sectionAt(corner string) (at int, locality string) {
	title, locality, found := strings.Cut(corner, " of ")
	if !found {
		locality = "locality#0"
	}
	return slices.IndexFunc(sections, func(s section) bool { return s.corner == title }), locality
}

func isCorner(cell string) bool {
	at, _ := sectionAt(cell)
	return at >= 0 || cell == listCorner || nameStart(cell) == 0 && strings.HasSuffix(cell, "}")
}

// nameInTable undoes placeInTable.
func nameInTable(corner, row, column string) string {
	if at, locality := sectionAt(corner); at >= 0 {
		for _, c := range sections[at].columns {
			if c[0] == column {
				column = c[1]
				break
			}
		}
		before, after := sections[at].around(locality, column)
		return before + row + after
	}
	if corner == listCorner {
		return row
	}
	place, _, _ := strings.Cut(row, "@")
	return strings.TrimSuffix(corner, "}") + "/" + place + "}/" + column + row[len(place):]
}
