package explain

import (
	"maps"
	"slices"

	"github.com/spindle/spindle/internal/text"
)

var (
	inTasks      = key{kind: "/threads/time/cumulative"}
	outsideTasks = key{kind: "/threads/time/cumulative-overhead"}

	summable = []key{inTasks, outsideTasks, {kind: "/threads/time/overall"}, {kind: "/threads/count/cumulative"}, {kind: "/scheduler/count/workers"}}
)

// addUpPools supplies the totals of a log that has only the pools' lines.
func (f *figures) addUpPools() {
	sums, pools := map[key]float64{}, map[key]int{}
	for _, figures := range f.byPool {
		for k, value := range figures {
			sums[k] += value
			pools[k]++
		}
	}
	for k, value := range sums {
		if _, has := f.totals[k]; !has && pools[k] == len(f.byPool) && (len(f.byPool) == 1 || slices.Contains(summable, k)) {
			f.totals[k] = value
		}
	}
}

// notePools tells how busy each pool was, if there are several. The causes are about all
// workers together, and would not show that one pool idles while another is short.
func (r *Report) notePools(f *figures) {
	if len(f.byPool) < 2 {
		return
	}
	for _, name := range slices.Sorted(maps.Keys(f.byPool)) {
		task, hasTask := f.byPool[name][inTasks]
		if overhead, has := f.byPool[name][outsideTasks]; has && hasTask {
			r.note("pool#%s spent %s in tasks, %.0f%% of its workers' time.", text.Printable(name), text.Duration(task), 100*ratio(task, task+overhead))
		}
	}
	r.note("A worker takes tasks only from its own pool, so one pool's idleness is no help to another.")
}
