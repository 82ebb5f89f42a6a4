package logs_test

import (
	"encoding/csv"
	"encoding/json"
	"errors"
	"io"
	"math"
	"regexp"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	hdr "github.com/HdrHistogram/hdrhistogram-go"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/counters/logs"
)

func strictCSV(t *testing.T, text string) [][]string {
	rows, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	require.NoError(t, err, text)
	return rows
}

func labelled(label string, s counters.Sample) counters.Sample {
	s.Label = label
	return s
}

func resetting(s counters.Sample) counters.Sample {
	s.Reset = true
	return s
}

func TestParseFormat(t *testing.T) {
	for _, format := range formats {
		parsed, err := logs.ParseFormat(string(format))
		require.NoError(t, err)
		assert.Equal(t, format, parsed)
	}
	_, err := logs.ParseFormat("tabel")
	require.ErrorContains(t, err, "the nearest is table")
	require.ErrorContains(t, logs.NewWriter(io.Discard, "jsno", logs.Options{}).Write(nil), "the nearest is json")
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestASnapshotIsOneWriteAndItsFailureIsReturned(t *testing.T) {
	full := errors.New("disk full")
	for _, format := range formats {
		calls := 0
		w := logs.NewWriter(writerFunc(func(p []byte) (int, error) {
			calls++
			return []int{len(p), 0, 1}[calls-1], []error{nil, full, nil}[calls-1]
		}), format, logs.Options{})
		for i, want := range []error{nil, full, io.ErrShortWrite} {
			assert.Equal(t, want, w.WriteCaptioned("startup", snapshot(i+1, sample(tasks, 1, ""), histogram(spread, 5))), format)
			assert.Equal(t, i+1, calls, format)
		}
	}
}

func TestCSVKeepsItsColumnsWhenALockAppears(t *testing.T) {
	first := snapshot(1, sample(tasks, 1, ""), sample(wait+"old", 2, "ns"))
	second := snapshot(2, sample(wait+`a\,b | c`, 7, "ns"), sample(tasks, 3, ""))

	text := write(t, logs.CSV, logs.Options{Growing: true}, first, second)
	assert.Equal(t, [][]string{
		{tasks, wait + "old", "later"}, {"1", "2", ""}, {"3", "", `"` + wait + `a\,b \u007c c",2,1.000000,[s],7,[ns]`},
	}, strictCSV(t, text))
	assert.Equal(t, second[0], read(t, text).Runs[0].Readings[1].Figures[1].Sample)

	var fixed strings.Builder
	w := logs.NewWriter(&fixed, logs.CSV, logs.Options{NoHeader: true})
	require.NoError(t, w.Write(first))
	err := w.Write(second)
	require.ErrorIs(t, err, logs.ErrNoColumn)
	require.ErrorContains(t, err, "b | c")
	require.NoError(t, w.Write(second), "it is reported once")
	assert.Equal(t, "1,2\n3,\n3,\n", fixed.String())

	text = write(t, logs.CSV, logs.Options{}, nil, second)
	assert.Len(t, strictCSV(t, text), 3)
	assert.Equal(t, [][][]float64{{{7, 3}}}, values(read(t, text)))
}

func TestColumnsHaveDistinctTitles(t *testing.T) {
	worker := "/threads{locality#0/pool#default/worker-thread#1}/count/cumulative"
	all := snapshot(1,
		labelled("n", sample(tasks, 1, "")), labelled("n", sample(worker, 2, "")),
		labelled("w", sample(wait+"a", 3, "ns")), labelled("w", sample(wait+"b", 4, "ns")),
		labelled("w@a", sample(busy, 5, "ns")), sample(idle, 6, "0.01%"), resetting(sample(idle, 7, "0.01%")))
	assert.Equal(t, []string{"n:total/total", "n:pool#default/worker-thread#1", "w@a", "w@b", "2:w@a", idle, "2:" + idle},
		strictCSV(t, write(t, logs.CSVShort, logs.Options{}, all))[0])
}

func TestTextStaysText(t *testing.T) {
	formula := regexp.MustCompile(`(?m)(^|;|^"|,")\s*[=+@-]`)
	for _, text := range []string{"=1+1", "+a", "-a", "@SUM(A1)", " =a", "\t=a", "a;=b", "\x1b[2J", "a\nb\r", "\u009b\u202e\xff", `"`} {
		for _, format := range formats {
			var out strings.Builder
			hostile := snapshot(1, labelled(text, sample(text, 1, text)), histogram(spread+"@"+text, 5), sample(wait+text, 1, ""))
			require.NoError(t, logs.NewWriter(&out, format, logs.Options{}).WriteCaptioned(text, hostile))
			assert.True(t, utf8.ValidString(out.String()))
			assert.False(t, strings.ContainsFunc(out.String(), func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }), "%q", &out)
			switch format {
			case logs.CSV, logs.CSVShort:
				assert.Len(t, strictCSV(t, out.String()), 2)
				fallthrough
			case logs.Normal:
				assert.NotRegexp(t, formula, out.String())
			case logs.JSON:
				assert.True(t, json.Valid([]byte(out.String())), &out)
			}
		}
	}
}

func TestJSONHoldsWhatIsNotANumber(t *testing.T) {
	text := write(t, logs.JSON, logs.Options{}, snapshot(1, counters.Sample{Name: tasks, Value: math.Inf(1)}, counters.Sample{Name: busy, Value: math.NaN()}))
	require.True(t, json.Valid([]byte(text)))
	got := values(read(t, text))[0][0]
	assert.True(t, math.IsInf(got[0], 1) && math.IsNaN(got[1]), got)
}

func TestTheLibraryReadsTheIntervalLog(t *testing.T) {
	odd := "/locks{locality#0/total/total}/time/wait-histogram@a\\, 5%"
	text := write(t, logs.HDR, logs.Options{},
		snapshot(1, histogram(spread, 100, 200), sample(wait+"#[StartTime: x", 1, "ns")),
		snapshot(2, histogram(spread, 100, 200, 3_000_000), histogram(odd, 50)))
	assert.True(t, strings.HasPrefix(text, "#[Histogram log format version 1.3]\n"))
	assert.Contains(t, text, "Tag="+spread+",0.500000,0.500000,3.000000,HISTF", "start, length, and the maximum in milliseconds")

	reader := hdr.NewHistogramLogReader(strings.NewReader(text))
	for _, want := range []struct {
		tag        string
		count, max int64
	}{{spread, 2, 200}, {spread, 1, 3_000_000}, {`/locks{locality#0/total/total}/time/wait-histogram@a\%2C%205%25`, 1, 50}} {
		h, err := reader.NextIntervalHistogram()
		require.NoError(t, err)
		require.NotNil(t, h)
		assert.Equal(t, want.tag, h.Tag())
		assert.Equal(t, want.count, h.TotalCount())
		assert.InEpsilon(t, want.max, h.Max(), 0.008)
		assert.InDelta(t, 500, h.EndTimeMs()-h.StartTimeMs(), 1)
	}
	h, err := reader.NextIntervalHistogram()
	require.NoError(t, err)
	assert.Nil(t, h)
}

func TestTableAlignsWideCharacters(t *testing.T) {
	text := write(t, logs.Table, logs.Options{}, snapshot(1, sample(wait+"队列队列队列", 999_960, "ns"), sample(wait+"ab", 5, "ns")))
	assert.Contains(t, text, ""+
		"lock              wait\n"+
		"队列队列队列  1.000 ms\n"+
		"ab                5 ns\n")
}

func BenchmarkWrite(b *testing.B) {
	var all []counters.Sample
	for i := range 200 {
		all = append(all, sample(wait+strings.Repeat("q", i%20)+string(rune('a'+i/20)), int64(i)*1_234_567, "ns"))
	}
	for _, format := range formats {
		b.Run(string(format), func(b *testing.B) {
			w := logs.NewWriter(io.Discard, format, logs.Options{})
			b.ReportAllocs()
			for b.Loop() {
				if err := w.Write(all); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
