package logs_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/counters/logs"
)

func jobReading(sequence int, localities ...string) (samples []counters.Sample) {
	for _, n := range localities {
		samples = append(samples, counters.Sample{
			Name: "/threads{locality#" + n + "/pool#default/worker-thread#0}/count/cumulative", Label: "tasks",
			Value: float64(100*sequence + len(n)), Sequence: sequence, Time: time.Duration(sequence) * 3 * time.Second,
		})
	}
	return samples
}

func TestLocalitiesThatComeAndGoStayOneRun(t *testing.T) {
	for _, format := range []logs.Format{logs.Normal, logs.CSV, logs.JSON, logs.Table} {
		var text strings.Builder
		w := logs.NewWriter(&text, format, logs.Options{Growing: true})
		for i, present := range [][]string{{"0"}, {"0", "10", "200"}, {"0", "200"}} {
			require.NoError(t, w.Write(jobReading(i+1, present...)))
		}
		log, err := logs.Read(strings.NewReader(text.String()))
		require.NoError(t, err)
		require.Len(t, log.Runs, 1, format)
		figures, _ := log.Runs[0].Final()
		got := map[int]float64{}
		for _, f := range figures {
			name, err := logs.SplitName(f.Name)
			require.NoError(t, err)
			got[name.Locality] = f.Value
		}
		require.Equal(t, map[int]float64{0: 301, 10: 202, 200: 303}, got, format)
	}
}

func TestALabelGainsTheLocality(t *testing.T) {
	var text strings.Builder
	require.NoError(t, logs.NewWriter(&text, logs.CSVShort, logs.Options{}).Write(jobReading(1, "0", "10")))
	require.Equal(t, "tasks:locality#0,tasks:locality#10\n101,102\n", text.String())
}
