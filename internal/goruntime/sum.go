package goruntime

// A Sum is a number that any goroutine may add to. The zero value is 0.
type Sum struct{ cells Cells[word] }

// Add adds n. Nothing is lost: a cell is written only while the caller is pinned
// to its processor, and Go orders the goroutines that a processor runs.
func (s *Sum) Add(n int64) {
	for {
		table := s.cells.load() // before pinning, where a nil s may still panic
		id := pin()
		if uint(id) < uint(len(table)) && table[id] != nil {
			table[id].value.Add(n)
			unpin()
			return
		}
		unpin()
		s.cells.create(id)
	}
}

// Load returns the sum of every Add that happened before it, and of some of
// those that run beside it.
func (s *Sum) Load() (total int64) {
	for cell := range s.cells.All {
		total += cell.Load()
	}
	return total
}
