package main

import (
	"bytes"
	"encoding/binary"
	"slices"
	"sync"

	"github.com/spindle/spindle/sched"
)

// parallelSuffixes is the size from which both forms sort a range's parts in parallel.
const parallelSuffixes = 2048

// A suffixRange is a part of a suffix array, whose suffixes agree in their first depth bytes.
// It is sorted by Bentley and Sedgewick's multikey quicksort, eight bytes at a time.
type suffixRange struct {
	text   []byte // ends in eight zeros, and has no others
	starts []int32
	depth  int
}

func newSuffixRange(text []byte) suffixRange {
	r := suffixRange{text: append(text, make([]byte, 8)...), starts: make([]int32, len(text))}
	for i := range r.starts {
		r.starts[i] = int32(i)
	}
	return r
}

func (r suffixRange) partition() (less, equal, greater suffixRange) {
	s, text := r.starts, r.text[r.depth:]
	key := func(i int) uint64 { return binary.BigEndian.Uint64(text[s[i]:]) }
	a, b, c := key(0), key(len(s)/2), key(len(s)-1)
	pivot := max(min(a, b), min(max(a, b), c))
	lo, hi := 0, len(s)
	for i := 0; i < hi; {
		switch k := key(i); {
		case k < pivot:
			s[lo], s[i] = s[i], s[lo]
			lo++
			i++
		case k > pivot:
			hi--
			s[hi], s[i] = s[i], s[hi]
		default:
			i++
		}
	}
	return suffixRange{r.text, s[:lo], r.depth}, suffixRange{r.text, s[lo:hi], r.depth + 8}, suffixRange{r.text, s[hi:], r.depth}
}

func (r suffixRange) sort() {
	if len(r.starts) <= 8 {
		slices.SortFunc(r.starts, func(a, b int32) int { return bytes.Compare(r.text[int(a)+r.depth:], r.text[int(b)+r.depth:]) })
		return
	}
	less, equal, greater := r.partition()
	less.sort()
	equal.sort()
	greater.sort()
}

func (r suffixRange) sortOnGoroutines(wg *sync.WaitGroup) {
	for len(r.starts) >= parallelSuffixes {
		less, equal, greater := r.partition()
		wg.Go(func() { less.sortOnGoroutines(wg) })
		wg.Go(func() { greater.sortOnGoroutines(wg) })
		r = equal
	}
	r.sort()
}

func sortOnSpindle(t *sched.Task, r suffixRange) (_ struct{}) {
	if len(r.starts) < parallelSuffixes {
		r.sort()
		return
	}
	less, equal, greater := r.partition()
	sched.Join(t,
		func(t *sched.Task) { sched.Fork(t, sortOnSpindle, less, greater) },
		func(t *sched.Task) { sortOnSpindle(t, equal) })
	return
}

func prepareSuffixes(tiny bool) (work, error) {
	files, err := readSources(tiny)
	text := bytes.Join(files, nil)
	all := newSuffixRange(text[:min(len(text), 1<<20)])
	return work{
		plain: []func() error{func() error {
			var wg sync.WaitGroup
			all.sortOnGoroutines(&wg)
			wg.Wait()
			return nil
		}},
		spindle: func(t *sched.Task) error {
			sortOnSpindle(t, all)
			return nil
		},
		result: func() string { return digest(all.starts) },
	}, err
}
