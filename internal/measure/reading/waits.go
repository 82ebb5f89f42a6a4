package reading

import (
	"cmp"
	"slices"
)

// A WorkerID names a worker in the process.
type WorkerID struct{ Pool, Index int }

// External stands for every goroutine that is no worker.
var External = WorkerID{-1, -1}

// Waits is the time waited on each worker. It never changes. The readings of a
// lock share the pages that are the same in both, so a reading costs little
// however many workers have ever waited.
type Waits struct {
	pages []waitPage // in order of first
	total int64
}

const waitsPerPage = 16

type waitPage struct {
	first int64 // the key of its first worker
	nanos *[waitsPerPage]int64
}

func (id WorkerID) key() int64 { return int64(id.Pool)<<32 + int64(id.Index) }

// WaitsOf returns the waits that a map lists.
func WaitsOf(byWorker map[WorkerID]int64) (w Waits) {
	for id, nanos := range byWorker {
		w = w.With(id, nanos)
	}
	return w
}

// find returns the place of the page for a key, and the key's place in it.
func (w Waits) find(key int64) (page int, found bool, slot int64) {
	slot = key & (waitsPerPage - 1)
	page, found = slices.BinarySearchFunc(w.pages, key-slot, func(p waitPage, first int64) int { return cmp.Compare(p.first, first) })
	return page, found, slot
}

// With returns the waits with one worker's replaced.
func (w Waits) With(id WorkerID, nanos int64) Waits {
	at, found, slot := w.find(id.key())
	page := waitPage{id.key() - slot, new([waitsPerPage]int64)}
	rest := w.pages[at:]
	if found {
		*page.nanos, rest = *rest[0].nanos, rest[1:]
	}
	total := w.total + nanos - page.nanos[slot]
	page.nanos[slot] = nanos
	return Waits{slices.Concat(w.pages[:at], []waitPage{page}, rest), total}
}

// On returns the wait on count workers of one pool, from first on.
func (w Waits) On(first WorkerID, count int) (total int64) {
	from, to := first.key(), first.key()+int64(count)
	at, _, _ := w.find(from)
	for ; at < len(w.pages) && w.pages[at].first < to; at++ {
		page := w.pages[at]
		for _, nanos := range page.nanos[max(from-page.first, 0):min(to-page.first, waitsPerPage)] {
			total += nanos
		}
	}
	return total
}

// Total returns the wait on all workers and off them.
func (w Waits) Total() int64 { return w.total }

// since returns what has been added to an earlier reading of the same lock.
func (w Waits) since(earlier Waits) Waits {
	if earlier.total == 0 {
		return w
	}
	delta := Waits{total: w.total - earlier.total}
	if delta.total == 0 { // no worker's wait ever falls
		return delta
	}
	for _, page := range w.pages {
		if at, found, _ := earlier.find(page.first); found {
			old := earlier.pages[at].nanos
			if old == page.nanos {
				continue
			}
			page.nanos = new(*page.nanos)
			for i := range old {
				page.nanos[i] -= old[i]
			}
		}
		delta.pages = append(delta.pages, page)
	}
	return delta
}
