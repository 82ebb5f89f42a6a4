package logs

import (
	"fmt"
	"time"

	"github.com/spindle/spindle/counters"
)

// A Log is what [Read] found in a text.
type Log struct {
	Runs     []Run
	Problems []Problem // by line
}

// A Run is the output of one execution of a program.
type Run struct {
	Format   Format
	Readings []Reading // in order of time; at least one
}

// A Reading is one snapshot, or one round of HPX's separate reads.
type Reading struct {
	// Caption is the caption, or else the last line of other text before the
	// reading. It is printable.
	Caption string
	Figures []Figure // in the order of the log; at least one
}

// Time returns the latest time of its figures.
func (r Reading) Time() (latest time.Duration) {
	for i := range r.Figures {
		latest = max(latest, r.Figures[i].Time)
	}
	return latest
}

// A Figure is a sample as far as its format records one. CSV has no Unit, and
// no Time unless a column is /runtime/uptime. csv-short has a Label and no Name.
// Only JSON records Cumulative. A counter of the catalog has the catalog's
// unit, whichever the log gave it. All its text is printable.
type Figure struct {
	counters.Sample
	Line     int     // where it begins, from 1
	Array    []int64 // an array value, such as HPX's histogram; Value is then 0
	Doubtful bool    // it may be wrong: see the problem on its line, or [Run.Final]
}

// A Problem is something that a user should know about a line.
type Problem struct {
	Line    int
	Kind    ProblemKind
	Message string // printable, on one line
}

// String returns "line N: message".
func (p Problem) String() string { return fmt.Sprintf("line %d: %s", p.Line, p.Message) }

// A ProblemKind says what became of a line.
type ProblemKind string

// The kinds of problem.
const (
	Skipped  ProblemKind = "skipped"  // it looks like counters, but gave no figure
	Repaired ProblemKind = "repaired" // it was rejoined
	Doubtful ProblemKind = "doubtful" // it was read, but may mean something else
)
