package clock

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// The span includes the change of source, and each end of it is bracketed by
// package time, so a busy machine only widens the bounds.
func TestAgreesWithPackageTime(t *testing.T) {
	outerStart, start, innerStart := time.Now(), Now(), time.Now()
	Calibrate()
	time.Sleep(100 * time.Millisecond)
	inner, elapsed, outer := time.Since(innerStart), Now()-start, time.Since(outerStart)
	require.GreaterOrEqual(t, float64(elapsed), 0.998*float64(inner))
	require.LessOrEqual(t, float64(elapsed), 1.002*float64(outer))
}
