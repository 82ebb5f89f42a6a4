package registry

import (
	"fmt"

	"github.com/spindle/spindle/internal/reading"
)

// outsideWorkers is the CPU time outside the workers in a series of readings.
// The threads and the process are read one after the other, so their difference
// could fall a little; this keeps the highest.
type outsideWorkers int64

// complete adds the figure to a reading that nobody has seen yet.
func (shown *outsideWorkers) complete(p *reading.Process) {
	user, missing := p.System.Get(reading.CPUUser)
	kernel, _ := p.System.Get(reading.CPUSystem)
	outside := user + kernel
	for _, pool := range p.Pools {
		for i := range pool.Workers {
			w := &pool.Workers[i]
			if outside -= w.CPUUser + w.CPUSystem; w.Unpinned != "" && missing == nil {
				missing = fmt.Errorf("worker %d of pool %s is not pinned: %s", i, pool.Name, w.Unpinned)
			}
		}
	}
	if missing == nil {
		*shown = max(*shown, outsideWorkers(outside))
	}
	p.System.Set(reading.CPUOutsideWorkers, int64(*shown), missing)
}
