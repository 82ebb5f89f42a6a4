package reading

import (
	"cmp"
	"slices"
)

// A WorkerID names a worker in the process.
type WorkerID struct{ Pool, Index int }

// External stands for every goroutine that is no worker.
var External = WorkerID{-1, -1}

// Waits is the time waited on each worker, in order of worker. It is a slice
// because a reading copies one for every lock.
type Waits []workerWait

type workerWait struct {
	worker int64 // see WorkerID.key
	nanos  int64
}

func (id WorkerID) key() int64 { return int64(id.Pool)<<32 + int64(id.Index) }

// WaitsOf returns the waits that a map lists.
func WaitsOf(byWorker map[WorkerID]int64) (w Waits) {
	for id, nanos := range byWorker {
		w.Set(id, nanos)
	}
	return w
}

func (w Waits) find(key int64) (at int, found bool) {
	return slices.BinarySearchFunc(w, key, func(e workerWait, key int64) int { return cmp.Compare(e.worker, key) })
}

// Set changes one worker's wait. It is for Waits that are in no reading yet.
func (w *Waits) Set(id WorkerID, nanos int64) {
	at, found := w.find(id.key())
	if !found {
		*w = slices.Insert(*w, at, workerWait{worker: id.key()})
	}
	(*w)[at].nanos = nanos
}

// On returns the wait on count workers of one pool, from first on.
func (w Waits) On(first WorkerID, count int) (total int64) {
	at, _ := w.find(first.key())
	for end := first.key() + int64(count); at < len(w) && w[at].worker < end; at++ {
		total += w[at].nanos
	}
	return total
}

// Total returns the wait on all workers and off them.
func (w Waits) Total() (total int64) {
	for _, e := range w {
		total += e.nanos
	}
	return total
}

// since returns what has been added to earlier, whose workers are among w's.
func (w Waits) since(earlier Waits) Waits {
	switch {
	case len(earlier) == 0:
		return w
	case len(w) == 0 || &w[0] == &earlier[0]:
		return nil
	}
	delta := slices.Clone(w)
	for i := range delta {
		for len(earlier) > 0 && earlier[0].worker < delta[i].worker {
			earlier = earlier[1:]
		}
		if len(earlier) > 0 && earlier[0].worker == delta[i].worker {
			delta[i].nanos -= earlier[0].nanos
		}
	}
	return delta
}
