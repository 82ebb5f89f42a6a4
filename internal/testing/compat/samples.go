package compat

import (
	"crypto/sha256"
	"fmt"

	"github.com/spindle/spindle/counters"
)

// Fingerprint sums up all that the first release could read of some samples. It must never change.
func Fingerprint(samples []counters.Sample) string {
	sum := sha256.New()
	for _, s := range samples {
		whole, _ := s.Int()
		fmt.Fprintf(sum, "%q %x %d %q %d %d %q %t %t\n", s.Name, s.Value, whole, s.Unit, s.Time, s.Sequence, s.Label, s.Reset, s.Cumulative)
		if h := s.Histogram; h != nil {
			fmt.Fprintln(sum, h.Count(), h.Max())
			for highest, n := range h.Buckets() {
				fmt.Fprintln(sum, highest, n)
			}
		}
	}
	return fmt.Sprintf("%d figures, with the fingerprint %x", len(samples), sum.Sum(nil)[:8])
}
