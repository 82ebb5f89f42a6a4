package snapshot

import (
	"fmt"
	"runtime"
	"time"

	"github.com/spindle/spindle/internal/measure/reading"
)

// outsideWorkers is the CPU time outside the workers in a series of readings.
// The threads and the process are read one after the other, so their difference
// could fall a little; this keeps the highest.
type outsideWorkers int64

// prompt is how long a reading may take and still count as one instant.
const prompt = int64(time.Millisecond)

// complete adds the figure to a reading that nobody has seen yet. If its reader was held
// up, the workers have run on meanwhile, and that must not be kept as the time of others.
func (shown *outsideWorkers) complete(p *reading.Process, took int64) {
	user, missing := p.System.Get(reading.CPUUser)
	kernel, _ := p.System.Get(reading.CPUSystem)
	outside, open := user+kernel, int64(0)
	for _, pool := range p.Pools {
		for i := range pool.Workers {
			w := &pool.Workers[i]
			if !w.Stopped {
				open++
			}
			if outside -= w.CPUUser + w.CPUSystem; w.LacksThread() != "" && missing == nil {
				missing = fmt.Errorf("worker %d of pool %s %s", i, pool.Name, w.LacksThread())
			}
		}
	}
	outside -= max(0, took-prompt) * min(open, int64(runtime.NumCPU()))
	if missing == nil {
		*shown = max(*shown, outsideWorkers(outside))
	}
	p.System.Set(reading.CPUOutsideWorkers, int64(*shown), missing)
}
