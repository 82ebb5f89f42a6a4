package clock

import (
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

// A model is a machine on which each reading takes a few nanoseconds.
type model struct {
	awake     int64   // the monotonic clock
	perNano   float64 // cycles
	offset    uint64
	suspendAt int64 // restarts the TSC once, unless 0
}

func (m *model) cycles() uint64 {
	if m.awake += 7; m.suspendAt > 0 && m.awake >= m.suspendAt {
		m.suspendAt, m.offset = 0, -uint64(float64(m.awake)*m.perNano)
	}
	return m.offset + uint64(float64(m.awake)*m.perNano)
}

func (m *model) monotonic() int64 {
	m.awake += 19
	return m.awake
}

func TestNoSuspendMakesTheClockFallOrJump(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &model{perNano: rapid.Float64Range(0.8, 5).Draw(t, "GHz"), offset: 1 << 44}
		m.suspendAt = rapid.Int64Range(-400_000, 400_000).Draw(t, "a suspend in the calibration")
		var current atomic.Pointer[scale]
		current.Store(measureScale(m, DefaultCalibration))
		before, awake := renew(&current, m), m.awake
		for range 30 {
			m.awake += int64(rapid.SampledFrom([]time.Duration{0, time.Microsecond, 50 * time.Millisecond, time.Second, time.Hour}).Draw(t, "gap"))
			switch rapid.IntRange(0, 5).Draw(t, "event") {
			case 0: // the TSC restarts, and counts for as long as resuming takes
				origin := current.Load().origin.cycles
				m.offset += rapid.Uint64Range(0, 1<<40).Draw(t, "count") - m.cycles()
				if m.cycles()-origin+lifetime < 3*lifetime { // the one range that the clock cannot notice
					m.offset += 1 << 50
				}
			case 1: // it runs on, while the monotonic clock stands still
				m.offset += uint64(m.perNano * rapid.Float64Range(2e9, 1e14).Draw(t, "asleep"))
			}
			now := renew(&current, m)
			require.GreaterOrEqual(t, now, before)
			elapsed := float64(m.awake - awake)
			require.InDelta(t, elapsed, now-before, elapsed/1000+2e6)
			before, awake = now, m.awake
		}
	})
}

func TestRenewingAScaleMakesNoStep(t *testing.T) {
	m := &model{perNano: 3}
	var current atomic.Pointer[scale]
	first := measureScale(m, DefaultCalibration)
	current.Store(first)
	m.awake += lifetime/3 - int64(2*DefaultCalibration)
	for before := renew(&current, m); current.Load() == first; {
		now := renew(&current, m)
		require.InDelta(t, 100, now-before, 100)
		before = now
	}
}
