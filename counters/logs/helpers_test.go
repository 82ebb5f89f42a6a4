package logs_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/counters/logs"
	"github.com/spindle/spindle/internal/measure/hist"
)

const (
	tasks  = "/threads{locality#0/total/total}/count/cumulative"
	busy   = "/threads{locality#0/total/total}/time/cumulative"
	idle   = "/threads{locality#0/total/total}/idle-rate"
	spread = "/threads{locality#0/total/total}/time/histogram"
	wait   = "/locks{locality#0/total/total}/time/wait@"
	uptime = "/runtime{locality#0/total/total}/uptime"
)

var formats = []logs.Format{logs.Normal, logs.CSV, logs.CSVShort, logs.JSON, logs.Table, logs.HDR}

func sample(name string, value int64, unit string) counters.Sample {
	return counters.Sample{Name: name, Unit: unit}.WithInt(value)
}

func histogram(name string, durations ...int64) counters.Sample {
	recorder := hist.Recorder{Precision: hist.Fine}
	for _, d := range durations {
		recorder.Record(d, 1)
	}
	s := sample(name, recorder.Counts().Mean(), "ns")
	s.Histogram = hist.Seal[counters.Histogram](recorder.Counts())
	return s
}

// snapshot stamps samples as the nth of a run that prints every half second.
func snapshot(n int, samples ...counters.Sample) []counters.Sample {
	for i := range samples {
		samples[i].Sequence, samples[i].Time = n, time.Duration(n)*time.Second/2
	}
	return samples
}

func write(t require.TestingT, format logs.Format, options logs.Options, snapshots ...[]counters.Sample) string {
	var text strings.Builder
	w := logs.NewWriter(&text, format, options)
	for _, samples := range snapshots {
		require.NoError(t, w.Write(samples))
	}
	return text.String()
}

func read(t require.TestingT, text string) *logs.Log {
	log, err := logs.Read(strings.NewReader(text))
	require.NoError(t, err, text)
	return log
}

// values returns the values of each reading of each run.
func values(log *logs.Log) (runs [][][]float64) {
	for _, run := range log.Runs {
		var readings [][]float64
		for _, reading := range run.Readings {
			readings = append(readings, valuesOf(reading.Figures))
		}
		runs = append(runs, readings)
	}
	return runs
}

func valuesOf(figures []logs.Figure) (values []float64) {
	for _, f := range figures {
		values = append(values, f.Value)
	}
	return values
}

// samples returns all that a log says, without where it says so.
func samples(log *logs.Log) (runs [][]counters.Sample) {
	for _, run := range log.Runs {
		var all []counters.Sample
		for _, reading := range run.Readings {
			for _, f := range reading.Figures {
				all = append(all, f.Sample)
			}
		}
		runs = append(runs, all)
	}
	return runs
}

func fixture(t testing.TB, format logs.Format) string {
	text, err := os.ReadFile(filepath.Join("testdata", "v1", string(format)+".log"))
	require.NoError(t, err)
	return string(text)
}

func hpxLog(t *testing.T, name string) *logs.Log {
	text, err := os.ReadFile("../../../shared/data/hpx-logs/" + name + ".txt")
	if os.IsNotExist(err) && os.Getenv("CI") != "true" {
		t.Skip("needs ../shared/data/hpx-logs")
	}
	require.NoError(t, err)
	return read(t, string(text))
}
