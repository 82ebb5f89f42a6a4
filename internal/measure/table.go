package measure

import (
	"cmp"
	"slices"
	"strings"
	"sync"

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
	byName sync.Map // string → *Row; written under mu

	mu     sync.Mutex
	rows   []*Row
	sorted []*Row // by name; nil when a new row has outdated it
}

// Row returns the row of a name, which it makes at first use.
func (t *Table) Row(name string) *Row {
	if row := t.find(name); row != nil {
		return row
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.find(name) == nil && len(t.rows) >= MaxNames {
		name = Overflow
	}
	row := t.find(name)
	if row == nil {
		row = &Row{name: strings.Clone(name), number: len(t.rows)} // name may be a slice of something large
		t.byName.Store(row.name, row)
		t.rows, t.sorted = append(t.rows, row), nil
	}
	return row
}

func (t *Table) find(name string) *Row {
	entry, _ := t.byName.Load(name)
	row, _ := entry.(*Row)
	return row
}

// Read returns every row in order of name, with waits and holds in progress
// counted up to now.
func (t *Table) Read(now int64) []reading.Lock {
	t.mu.Lock()
	if t.sorted == nil {
		t.sorted = slices.SortedFunc(slices.Values(t.rows), func(a, b *Row) int { return cmp.Compare(a.name, b.name) })
	}
	rows := t.sorted
	t.mu.Unlock()
	locks := make([]reading.Lock, len(rows))
	for i, row := range rows {
		row.read(&locks[i], now)
	}
	return locks
}
