package clock

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// The span includes the change of source, and each end of it is bracketed by package
// time, so a busy machine only widens the bounds.
func TestAgreesWithPackageTime(t *testing.T) {
	outerStart, start, innerStart := time.Now(), Now(), time.Now()
	first := Choose(Choice{TSC: CheckTSC() == nil, Calibration: 20 * time.Millisecond, ReadCost: 7})
	time.Sleep(20 * time.Millisecond)
	inner, elapsed, outer := time.Since(innerStart), Now()-start, time.Since(outerStart)
	require.GreaterOrEqual(t, float64(elapsed), 0.998*float64(inner))
	require.LessOrEqual(t, float64(elapsed), 1.002*float64(outer))

	require.Equal(t, first, Choose(Choice{ReadCost: 9}), "the first choice holds")
	require.Equal(t, first.TSC, current.Load() != nil)
	require.EqualValues(t, 7, ReadCost())
}

func BenchmarkNow(b *testing.B) {
	Calibrate()
	for b.Loop() {
		Now()
	}
}
