package measure

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"sync"

	"github.com/spindle/spindle/internal/measure/hist"
	"github.com/spindle/spindle/internal/measure/reading"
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
	mu     sync.Mutex
	rows   map[string]*Row
	sorted []*Row // by name; nil when a new row has outdated it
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
		number:    len(t.rows),
		waits:     map[reading.WorkerID]*workerSum{},
		waitTimes: hist.Recorder{Precision: hist.Coarse},
	}
	if t.rows == nil {
		t.rows = map[string]*Row{}
	}
	t.rows[row.name], t.sorted = row, nil
	return row
}

// Read returns every row in order of name, with waits and holds in progress
// counted up to now.
func (t *Table) Read(now int64) []reading.Lock {
	t.mu.Lock()
	if t.sorted == nil {
		t.sorted = slices.SortedFunc(maps.Values(t.rows), func(a, b *Row) int { return cmp.Compare(a.name, b.name) })
	}
	rows := t.sorted
	t.mu.Unlock()
	locks := make([]reading.Lock, len(rows))
	for i, row := range rows {
		row.read(&locks[i], now)
	}
	return locks
}
