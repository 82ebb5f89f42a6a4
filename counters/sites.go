package counters

import (
	"cmp"
	"slices"

	"github.com/spindle/spindle/internal/measure/reading"
)

const sampledSites = "sampled by time, up to about 1,000 times a second for each name; 16 lines a name, and the rest are (other)"

var (
	waitSites = family{scope: wholeLock, rows: siteRows(func(l *reading.Lock) map[string]int64 { return l.WaitSites })}
	holdSites = family{scope: wholeLock, rows: siteRows(func(l *reading.Lock) map[string]int64 { return l.HoldSites })}

	siteTime = sumLocks(func(l *reading.Lock) int64 { return l.Hold })
)

// siteRows gives each line of each lock a row, "NAME at FILE:LINE", whose Hold is
// the line's time.
func siteRows(sitesOf func(*reading.Lock) map[string]int64) func(*reading.Process) []reading.Lock {
	return func(p *reading.Process) (rows []reading.Lock) {
		for i := range p.Locks {
			for site, nanos := range sitesOf(&p.Locks[i]) {
				rows = append(rows, reading.Lock{Name: p.Locks[i].Name + " at " + site, Hold: nanos})
			}
		}
		slices.SortFunc(rows, func(a, b reading.Lock) int { return cmp.Compare(a.Name, b.Name) })
		return rows
	}
}
