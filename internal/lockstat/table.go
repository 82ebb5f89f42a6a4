package lockstat

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/spindle/spindle/internal/hist"
	"github.com/spindle/spindle/internal/reading"
)

const (
	// MaxNames is how many names of a table get a row of their own.
	MaxNames = 4096
	// Overflow names the row that all further names share.
	Overflow = "(other)"
)

// The tables of the process.
var (
	Locks   Table // waiting here is contention
	Signals Table // waiting here is not
)

// A Table holds a row for each name.
type Table struct {
	mu   sync.Mutex
	rows map[string]*Row
}

// Row returns the row of a name, which it makes at first use.
func (t *Table) Row(name string) *Row {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.rows[name] == nil && len(t.rows) >= MaxNames {
		name = Overflow
	}
	if row := t.rows[name]; row != nil {
		return row
	}
	row := &Row{
		name:      strings.Clone(name), // it may be a slice of something large
		waits:     map[reading.WorkerID]*waitSum{},
		waitTimes: hist.Recorder{Precision: hist.Coarse},
		meters:    map[*Meter]struct{}{},
	}
	if t.rows == nil {
		t.rows = map[string]*Row{}
	}
	t.rows[row.name] = row
	return row
}

// Read returns every row in order of name, with waits and holds in progress
// counted up to now.
func (t *Table) Read(now int64) []reading.Lock {
	t.mu.Lock()
	rows := slices.Collect(maps.Values(t.rows))
	t.mu.Unlock()
	slices.SortFunc(rows, func(a, b *Row) int { return cmp.Compare(a.name, b.name) })
	locks := make([]reading.Lock, len(rows))
	for i, row := range rows {
		locks[i] = row.read(now)
	}
	return locks
}
