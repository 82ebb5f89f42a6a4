package counters

import (
	"bytes"
	"cmp"
	"fmt"
	"io"
	"slices"

	"github.com/spindle/spindle/internal/reading"
)

const reportedLocks = 10

// The types in the report, in its order.
var (
	workerReport = []string{
		"/threads/count/cumulative", "/threads/time/cumulative", "/threads/time/cumulative-overhead", "/threads/idle-rate",
	}
	totalReport = slices.Concat(workerReport, []string{
		"/threads/time/average", "/threads/time/overall",
		"/threads/time/overhead/scheduling", "/threads/time/overhead/locks", "/threads/time/overhead/no-work",
	})
	lockReport = []string{
		"/locks/time/wait", "/locks/time/idle-caused", "/locks/time/hold", "/locks/utilization",
		"/locks/count/acquired", "/locks/count/contended", "/locks/count/waiters", "/locks/count/instances",
	}
)

// WriteTo writes the report of --print-counters in one call of w, a [Sample] a
// line: each worker, the spare workers if there were any, the total, and then
// the ten locks that cost the most. The worst lock comes last, where a terminal
// still shows it.
func (s *Snapshot) WriteTo(w io.Writer) (int64, error) {
	p := s.open()
	if !hasSpan(p) {
		return 0, fmt.Errorf("the counters are %w: %w", ErrUnavailable, errNoSpan)
	}
	var text bytes.Buffer
	for _, c := range report(p) {
		fmt.Fprintln(&text, c.sample())
	}
	return text.WriteTo(w)
}

func report(p *reading.Process) (lines []counter) {
	add := func(c counter, types ...string) {
		for _, name := range types {
			if c.kind = kindNamed(name); !c.place.implied || c.kind.read(c) != 0 {
				lines = append(lines, c)
			}
		}
	}
	total := counter{process: p, place: processPlace(p)}
	for _, worker := range workerPlaces(total.place.members) {
		add(counter{process: p, place: worker}, workerReport...)
	}
	if len(p.Pools) > 0 {
		add(counter{process: p, place: externalPlace(true)}, "/threads/count/cumulative")
		if sparesStarted(total) != 0 {
			add(total, "/threads/count/spares")
		}
		add(total, totalReport...)
	}
	for _, lock := range slices.Backward(worstLocks(total)) {
		add(total.ofLock(lock.Lock), lockReport...)
	}
	return lines
}

func kindNamed(name string) *kind {
	return catalog[slices.IndexFunc(catalog, func(k *kind) bool { return k.name == name })]
}

type rankedLock struct {
	*reading.Lock
	idleCaused, wait int64
}

// worstLocks returns the locks to report, the worst first.
func worstLocks(total counter) []rankedLock {
	var ranked []rankedLock
	for i := range total.process.Locks {
		l := &total.process.Locks[i]
		r := rankedLock{l, idleCaused(total.ofLock(l)), l.TotalWait()}
		if max(r.idleCaused, r.wait, l.Hold, l.Acquired, l.Contended, l.Waiters) > 0 {
			ranked = append(ranked, r)
		}
	}
	slices.SortStableFunc(ranked, func(a, b rankedLock) int {
		return cmp.Or(cmp.Compare(b.idleCaused, a.idleCaused), cmp.Compare(b.wait, a.wait), cmp.Compare(b.Hold, a.Hold))
	})
	return ranked[:min(len(ranked), reportedLocks)]
}
