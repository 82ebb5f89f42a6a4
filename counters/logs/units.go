package logs

import (
	"math"
	"strings"
	"sync"

	"github.com/spindle/spindle/counters"
)

// catalog has the types that a log may hold, by name. This program's own
// counters say nothing of those in another's log.
var catalog = sync.OnceValue(func() map[string]counters.Type {
	types := map[string]counters.Type{}
	for _, onlyInHPX := range []string{"stolen", "stolen-from-staged", "stolen-to-staged", "stack-recycles", "stack-unbinds", "objects"} {
		types["/threads/count/"+onlyInHPX] = counters.Type{Cumulative: true}
	}
	for _, t := range counters.Types() {
		if !strings.HasPrefix(t.Name, userObject+"/") {
			types[t.Name] = t
		}
	}
	return types
})

func typeOf(name string) counters.Type {
	n := cutName(name)
	return catalog()[n.object+n.counter]
}

// sizes has each unit as a multiple of the finest of its kind.
var sizes = map[string]struct {
	finest string
	size   float64
}{
	"ns": {"ns", 1}, "us": {"ns", 1e3}, "µs": {"ns", 1e3}, "ms": {"ns", 1e6}, "s": {"ns", 1e9},
	"0.01%": {"0.01%", 1}, "0.1%": {"0.01%", 10}, "%": {"0.01%", 100},
}

// convert gives a figure the unit that its type has in the catalog. Until 2014,
// HPX's idle-rate was in 0.1%.
func (f *Figure) convert() {
	from, known := sizes[f.Unit]
	if !known || f.Array != nil {
		return
	}
	unit := typeOf(f.Name).Unit
	if to := sizes[unit]; to.finest == from.finest && unit != f.Unit {
		f.Unit, f.Value = unit, math.Round(f.Value*from.size)/to.size
	}
}
