package counters_test

import (
	"errors"
	"io/fs"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/measure/reading"
)

// hpxNames records what HPX 1.9.0, on two workers, made of each name.
const hpxNames = "../../shared/data/hpx-counter-names.tsv"

// departures returns the names that select something other than in HPX, with
// what they select here; nil means that they are refused.
func departures() map[string][]string {
	const (
		tasks = "/threads/count/cumulative"
		w0    = "/pool#default/worker-thread#0"
		w1    = "/pool#default/worker-thread#1"
	)
	nested := "/statistics{/statistics{" + at("/total/total", tasks) + "}/max@10}/min@10"
	tenMillis := "/statistics{" + at("/total/total", tasks) + "}/average@10ms"
	workers := []string{at(w0, tasks), at(w1, tasks)}
	d := map[string][]string{
		// Sensible names that HPX refuses, or expands wrongly.
		"/threads{*}/count/cumulative":                                       {at("/total", tasks), at(w0, tasks), at(w1, tasks)},
		"/threads{locality#*/worker-thread#*}/count/cumulative":              workers,
		"/threads{locality#*/pool#default/worker-thread#*}/count/cumulative": workers,
		at("/worker-thread#*", tasks):                                        workers,
		at("/pool#default/worker-thread#*", tasks):                           workers,
		at("/worker-thread#0", tasks):                                        {at(w0, tasks)},
		at("/pool#default", tasks):                                           {at("/pool#default/total", tasks), at(w0, tasks), at(w1, tasks)},
		at("/total/total", tasks+"*"):                                        {at("/total/total", tasks), at("/total/total", tasks+"-phases")},
		at(w1, "/threads/count/cumulativ?"):                                  {at(w1, tasks)},

		// HPX has no /threads/time/cumulative without its timing counters.
		"/threads/*/cumulative": {
			at("/total", tasks), at(w0, tasks), at(w1, tasks),
			at("/total", "/threads/time/cumulative"), at(w0, "/threads/time/cumulative"), at(w1, "/threads/time/cumulative"),
		},

		// HPX leaves the star in, and cannot nest a name that has parameters.
		"/statistics{" + at("/pool#default/worker-thread#*", tasks) + "}/max@10": {
			"/statistics{" + at(w0, tasks) + "}/max@10", "/statistics{" + at(w1, tasks) + "}/max@10",
		},
		nested:    {nested},
		tenMillis: {tenMillis},

		// HPX ignores the parameter, which here names tasks.
		at("/total/total", tasks+"@x"): {at("/total/total", tasks+"@x")},
	}
	for _, compiledOut := range []string{"idle-rate", "time/average", "time/average-overhead", "time/cumulative-overhead", "count/stolen-from-pending", "wait-time/pending", "count/pending-misses"} {
		name := at("/total/total", "/threads/"+compiledOut)
		d[name] = []string{name}
	}
	return d
}

func TestNamesThatHPXWasAsked(t *testing.T) {
	data, err := os.ReadFile(hpxNames)
	if errors.Is(err, fs.ErrNotExist) && os.Getenv("CI") != "true" {
		t.Skipf("%s is absent", hpxNames)
	}
	require.NoError(t, err)

	p := twoWorkers()
	p.Pools[0].Queued = 0 // HPX has no external line
	p.Pools[0].Workers[0].Named = map[string]reading.Named{"x": {}}
	unused := departures()
	for _, row := range strings.Split(strings.TrimSuffix(string(data), "\n"), "\n")[1:] {
		fields := strings.Split(row, "\t")
		require.Len(t, fields, 4, row)
		name, accepted, printed, note := fields[0], fields[1] == "accepted", fields[2], fields[3]

		lacking := strings.Contains(name, "idle-loop-count")
		want, departs := unused[name]
		delete(unused, name)
		if !departs && accepted && !lacking && !strings.HasPrefix(note, "quirk") {
			want = strings.Split(printed, " | ")
		}

		var samples []counters.Sample
		reader, err := counters.NewReader(fixed(p), counters.Request{Pattern: name})
		if err == nil {
			samples, err = reader.Read()
			reader.Close()
		}
		assert.Equal(t, want, names(samples), name)
		if want != nil {
			assert.NoError(t, err)
		} else if assert.ErrorIs(t, err, counters.ErrUnknown, name) && lacking {
			assert.Regexp(t, "no meaning here .*; the nearest is /", err.Error())
		}
	}
	assert.Empty(t, unused, "departures that the file does not have")
}
