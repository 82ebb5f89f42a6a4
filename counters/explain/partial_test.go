package explain_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters/explain"
	"github.com/spindle/spindle/counters/logs"
)

func TestAShortLogIsToldWhatItShows(t *testing.T) {
	const worker = "/threads{locality#0/worker-thread#"
	for name, c := range map[string]struct{ log, want, not string }{
		"idle-rate alone":         {"/threads{locality#0/total}/idle-rate,1,3.5,[s],417,[0.1%]\n", "idle for 41.7%", "Leave out"},
		"workers without a total": {worker + "0}/idle-rate,1,2,[s],2000,[0.01%]\n" + worker + "1}/idle-rate,1,2,[s],6000,[0.01%]\n", "40.0%", "do not tell"},
		"labels":                  {"cumulative_time,cumulative_overhead,cumulative\n3e+09,1e+09,1000\n", "idle for 25% of their time; 1000 tasks finished; a task took 3 ms", "also print"},
		"labels that tell little": {"a,b\n1,2\n", `holds "a", "b"`, "idle for"},
		"other counters":          {"agas{locality#0/total}/count/bind,1,0.5,[s],12\n", "/agas/count/bind (12)", "idle for"},
	} {
		t.Run(name, func(t *testing.T) {
			log, err := logs.Read(strings.NewReader(c.log))
			require.NoError(t, err)
			report := explain.Runs(explain.FromLog("", log.Runs[0])).String()
			assert.Contains(t, report, c.want)
			assert.NotContains(t, report, c.not)
		})
	}
}
