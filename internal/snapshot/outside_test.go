package snapshot

import (
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/measure/reading"
)

func TestAReaderThatIsHeldUpChargesNobodyElseWithAWorkersTime(t *testing.T) {
	const ms = int64(time.Millisecond)
	var shown outsideWorkers
	read := func(worker reading.Worker, process, took int64) int64 {
		p := &reading.Process{Pools: []reading.Pool{{Workers: []reading.Worker{worker}}}, System: new(reading.System)}
		p.System.Set(reading.CPUUser, process, nil)
		p.System.Set(reading.CPUSystem, 0, nil)
		shown.complete(p, took)
		outside, err := p.System.Get(reading.CPUOutsideWorkers)
		require.NoError(t, err)
		return outside
	}
	require.Equal(t, 5*ms, read(reading.Worker{CPUUser: 100 * ms}, 105*ms, prompt))
	require.LessOrEqual(t, read(reading.Worker{CPUUser: 100 * ms}, 155*ms, 50*ms), 5*ms+prompt)
	require.Equal(t, 8*ms, read(reading.Worker{CPUUser: 150 * ms, Stopped: true}, 158*ms, 50*ms))
}
