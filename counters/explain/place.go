package explain

import (
	"fmt"
	"path"
	"strconv"
	"strings"

	"github.com/spindle/spindle/internal/text"
)

// String returns the function, the file's base name and the line.
func (p Place) String() string {
	line := fmt.Sprintf("%s:%d", path.Base(p.File), p.Line)
	if p.Function == "" {
		return line
	}
	return fmt.Sprintf("%s (%s)", path.Base(p.Function), line)
}

func (p Place) phrase() string {
	if p.Function == "" {
		return "at " + text.Printable(p.String())
	}
	return "in " + text.Printable(p.String())
}

func (p Place) withLibrary() string {
	if p.Library == "" {
		return p.String()
	}
	return p.String() + ", inside " + path.Base(p.Library)
}

var roleWords = map[Role]string{
	Waits: "Waited for in", Holds: "Also held in", Executes: "The time is spent in", Starts: "Started in", Allocates: "Also allocated in", Also: "Also in",
}

// Lines returns the location as lines of text, which hold the program's own names.
func (l Location) Lines() (lines []string) {
	if l.Place == nil || l.Place.Function == "" {
		return nil // the evidence has the counters' sites
	}
	lines = append(lines, "In "+l.Place.withLibrary()+".")
	var callers []string
	for _, caller := range l.Callers[:min(len(l.Callers), 3)] {
		callers = append(callers, caller.String())
	}
	if callers != nil {
		lines = append(lines, "Called from "+strings.Join(callers, ", from ")+".")
	}
	for _, related := range l.Related {
		lines = append(lines, fmt.Sprintf("%s %s.", roleWords[related.Role], related.withLibrary()))
	}
	return lines
}

// location puts a lock at the line that held it longest.
func (l Lock) location(known []Place) (where Location) {
	for _, sites := range []struct {
		role Role
		all  []Site
	}{{Holds, l.HeldAt}, {Waits, l.WaitedAt}} {
		for _, site := range sites.all[:min(len(sites.all), 3)] {
			switch place, ok := site.place(known); {
			case !ok:
			case where.Place == nil:
				where.Place = &place
			default:
				where.Related = append(where.Related, Related{sites.role, place})
			}
		}
	}
	return where
}

// place takes the function from the nearest known line of the same file, for counters
// have none. Work under a lock comes before the unlock, so lines above count as nearer.
func (s Site) place(known []Place) (Place, bool) {
	colon := strings.LastIndex(s.Line, ":")
	number, err := strconv.Atoi(s.Line[colon+1:])
	if colon < 0 || err != nil {
		return Place{}, false
	}
	place, nearest := Place{File: s.Line[:colon], Line: number}, 30
	for _, other := range known {
		distance := max(number-other.Line, 4*(other.Line-number))
		if path.Base(other.File) == path.Base(place.File) && distance < nearest {
			place.Function, place.File, nearest = other.Function, other.File, distance
		}
	}
	return place, true
}
