package config

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/measure/clock"
)

func TestALaterRuntimeGetsTheFirstOnesClockOrAnError(t *testing.T) {
	chooseClock := func(line string) error {
		s, err := resolveLine(t, "", line)
		require.NoError(t, err)
		return ChooseClock(s)
	}
	const first = "--clock=^tsc --clock-monotonic-cost=7us --clock-tsc-cost=1us"
	for _, agreeing := range []string{first, "", first, "--clock=tsc,monotonic", "--clock-tsc-calibration=1s"} {
		assert.NoError(t, chooseClock(agreeing), agreeing)
	}
	assert.ErrorContains(t, chooseClock("--clock=tsc"), "the clock tsc cannot work")
	assert.ErrorContains(t, chooseClock("--clock-monotonic-cost=1us"), "clock-monotonic-cost cannot change")
	assert.EqualValues(t, 7000, clock.ReadCost())
}
