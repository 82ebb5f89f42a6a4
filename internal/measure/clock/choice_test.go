package clock

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/config/parts"
)

// afresh puts the process back to before its first runtime, now and after the test.
func afresh(t *testing.T) {
	forget := func() {
		chosen.Store(nil)
		cycleScale.Store(nil)
		readCost.Store(0)
	}
	forget()
	t.Cleanup(forget)
}

func TestTheFirstChoiceHolds(t *testing.T) {
	afresh(t)
	first := parts.Values{"clock": "^tsc", "clock-monotonic-cost": "7us", "clock-tsc-cost": "1us"}
	require.NoError(t, Choose(first))
	Calibrate()
	for _, agreeing := range []parts.Values{nil, first, {"clock": "tsc,monotonic"}, {"clock-tsc-calibration": "1s"}} {
		assert.NoError(t, Choose(agreeing))
	}
	assert.ErrorContains(t, Choose(parts.Values{"clock": "tsc"}), "the clock tsc cannot work")
	assert.ErrorContains(t, Choose(parts.Values{"clock-monotonic-cost": "1us"}), "clock-monotonic-cost cannot change")
	assert.Nil(t, cycleScale.Load())
	assert.EqualValues(t, 7000, ReadCost())
}

func TestTheTSCIsUsedWhereItIsFit(t *testing.T) {
	afresh(t)
	if unfit := cyclesUnfit(); unfit != nil {
		require.ErrorContains(t, Choose(parts.Values{"clock": "tsc"}), unfit.Error())
		require.NoError(t, Choose(nil))
		require.Nil(t, cycleScale.Load())
		return
	}
	start := time.Now()
	require.NoError(t, Choose(parts.Values{"clock-tsc-calibration": "30ms", "clock-tsc-cost": "3us"}))
	assert.GreaterOrEqual(t, time.Since(start), 30*time.Millisecond)
	assert.NotNil(t, cycleScale.Load())
	assert.EqualValues(t, 3000, ReadCost())
	assert.EqualError(t, Choose(parts.Values{"clock": "monotonic"}),
		"the clock monotonic cannot work: this process already keeps time with tsc, which its first runtime chose")
}
