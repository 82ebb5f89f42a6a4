package logs_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	encodings "golang.org/x/text/encoding/unicode"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/counters/logs"
)

// The files in testdata/v1 are never written again: every release must read them.
func TestVersion1StaysReadable(t *testing.T) {
	for _, format := range formats {
		t.Run(string(format), func(t *testing.T) {
			log := read(t, fixture(t, format))
			require.Len(t, log.Runs, 1)
			assert.Equal(t, format, log.Runs[0].Format)
			assert.Len(t, log.Runs[0].Readings, 2)
			final, _ := log.Runs[0].Final()
			byName := map[string]logs.Figure{}
			for _, f := range final {
				byName[f.Name] = f
				byName[f.Label] = f
			}
			if format == logs.CSVShort {
				byName[tasks], byName[busy] = byName["tasks"], byName["busy"]
			}
			assert.Equal(t, 127704.0, byName[tasks].Value)
			assert.Equal(t, 907700000.0, byName[busy].Value)
			assert.Equal(t, 88210000.0, byName[wait+`queue\, east`].Value)
			if format == logs.JSON || format == logs.HDR {
				assert.EqualValues(t, 3, byName[spread].Histogram.Count())
				assert.EqualValues(t, 3_000_001, byName[spread].Histogram.Max())
			}
		})
	}
}

func eachLine(text string, change func(string) string) string {
	var out strings.Builder
	for line := range strings.Lines(text) {
		out.WriteString(change(strings.TrimSuffix(line, "\n")) + "\n")
	}
	return out.String()
}

func mailed(text string, width int) string {
	return eachLine(text, func(line string) string {
		var pieces []string
		for piece := range slices.Chunk([]rune(line), width) {
			pieces = append(pieces, "> "+string(piece))
		}
		return strings.Join(pieces, "\n")
	})
}

func TestLogsAsPeopleSaveThem(t *testing.T) {
	utf16 := func(order encodings.Endianness) func(string) string {
		return func(text string) string {
			text, err := encodings.UTF16(order, encodings.UseBOM).NewEncoder().String(strings.ReplaceAll(text, "\n", "\r\n"))
			require.NoError(t, err)
			return text
		}
	}
	around := func(before, after string) func(string) string {
		return func(text string) string {
			return eachLine(text, func(line string) string { return before + line + after })
		}
	}
	for name, change := range map[string]func(string) string{
		"CRLF":        around("", "\r"),
		"CRCRLF":      around("", "\r\r"),
		"CR":          func(text string) string { return strings.ReplaceAll(text, "\n", "\r") },
		"BOM":         func(text string) string { return "\ufeff" + text },
		"UTF-16LE":    utf16(encodings.LittleEndian),
		"UTF-16BE":    utf16(encodings.BigEndian),
		"colours":     around("\x1b[1;32m", "\x1b[0m\x1b[K"),
		"quoted":      around("> >> ", "  "),
		"indented":    around("\t", ""),
		"hard spaces": func(text string) string { return strings.ReplaceAll(text, " ", "\u00a0") },
		"other output": func(text string) string {
			return "$ ./app --print-counter=" + tasks + "\n/usr/lib is old\nresult\n42\n" + text + "\ndone, 3 left\n"
		},
	} {
		for _, format := range formats {
			clean := read(t, fixture(t, format))
			log, err := logs.Read(iotest.OneByteReader(strings.NewReader(change(fixture(t, format)))))
			require.NoError(t, err, "%s %s", format, name)
			assert.Equal(t, samples(clean), samples(log), "%s %s", format, name)
			assert.Len(t, log.Problems, len(clean.Problems), "%s %s", format, name)
		}
	}
}

func TestAppendedRunsStayApart(t *testing.T) {
	for _, first := range formats {
		for _, second := range formats {
			a, b := fixture(t, first), fixture(t, second)
			assert.Equal(t, slices.Concat(samples(read(t, a)), samples(read(t, b))), samples(read(t, a+"\ufeff"+b)), "%s, %s", first, second)
		}
	}
}

func TestWrappingAtAnyWidth(t *testing.T) {
	plain := write(t, logs.CSV, logs.Options{}, snapshot(1, sample(tasks, 1, ""), sample(busy, 2, ""), sample(idle, 3, "")))
	var many []counters.Sample
	for i := range 12 {
		many = append(many, sample(wait+fmt.Sprint("q", i), 1234567890+int64(i), "ns"))
	}
	for _, text := range []string{fixture(t, logs.Normal), fixture(t, logs.JSON), plain, write(t, logs.CSV, logs.Options{}, many, many)} {
		for width := 40; width < 100; width++ {
			log := read(t, mailed(text, width))
			require.Equal(t, samples(read(t, text)), samples(log), "%s\n%v", mailed(text, width), log.Problems)
			require.NotEmpty(t, log.Problems)
		}
	}
}

func TestACutAnywhereGivesNoWrongFigureUnmarked(t *testing.T) {
	for _, format := range formats {
		text := fixture(t, format)
		whole := samples(read(t, text))[0]
		for cut := range len(text) {
			log, _ := logs.Read(strings.NewReader(text[:cut]))
			for _, run := range log.Runs {
				for _, reading := range run.Readings {
					for _, f := range reading.Figures {
						known := slices.ContainsFunc(whole, func(s counters.Sample) bool { return s.Name == f.Name && s.Value == f.Value })
						require.True(t, known || f.Doubtful, "%s: %v", text[:cut], f)
					}
				}
			}
		}
	}
}

func TestDamagedAndAmbiguousLogs(t *testing.T) {
	names := strings.NewReplacer("TASKS", tasks, "BUSY", busy, "IDLE", idle)
	for name, c := range map[string]struct {
		text     string
		want     [][][]float64
		problems string
	}{
		"invalid":                  {"invalid\nTASKS,1,0.1,[s],5\n", [][][]float64{{{5}}}, "1 skipped"},
		"no line end":              {"TASKS,1,0.1,[s],12", [][][]float64{{{12}}}, "1 doubtful"},
		"no line end after a unit": {"BUSY,1,0.1,[s],12,[ns]", [][][]float64{{{12}}}, ""},
		"cut in the exponent":      {"TASKS,1,0.1,[s],5\nBUSY,1,0.1,[s],1.9e+0\n", [][][]float64{{{5}}}, "2 skipped"},
		"cut, then another run":    {"TASKS,1,0.1,[s],5\n/threads{locality#0/toTASKS,1,0.3,[s],6\n", [][][]float64{{{5}}, {{6}}}, "2 skipped"},
		"cut, then a whole line":   {"BUSY,1,0.\nTASKS,1,0.3,[s],6\n", [][][]float64{{{6}}}, "1 skipped"},
		"a number follows":         {"TASKS,1,0.1,[s],5\n42\n", [][][]float64{{{5}}}, "1 doubtful"},
		"it follows a short line":  {"BUSY,1,0.1,[s],123456,[ns]\nTASKS,1,0.1,[s],5\n42\n", [][][]float64{{{123456, 5}}}, ""},
		"time stamps":              {"12:00 TASKS,1,0.1,[s],5\n12:00 BUSY,1,0.1,[s],6,[ns]\n", [][][]float64{{{5, 6}}}, ""},
		"text after the value":     {"TASKS,1,0.1,[s],5 done\nBUSY,1,0.1,[s],6\n", [][][]float64{{{5, 6}}}, ""},
		"a grouped value":          {"TASKS,1,0.1,[s],5,000\nBUSY,1,0.1,[s],6\n", [][][]float64{{{6}}}, "1 skipped"},
		"output within a run":      {"TASKS,1,0.1,[s],5\nn,t\n1,2\nTASKS,2,0.2,[s],6\n", [][][]float64{{{5}, {6}}}, ""},
		"a new name comes first":   {"TASKS,1,0.001,[s],5\nBUSY,2,0.002,[s],6\nTASKS,2,0.002,[s],7\n", [][][]float64{{{5}, {6, 7}}}, ""},
		"runs without shared name": {"TASKS,1,0.1,[s],5\nBUSY,1,7.0,[s],6\n", [][][]float64{{{5}}, {{6}}}, ""},
		"from a spreadsheet":       {"\"TASKS\";1;0,1;[s];1,5;\n", [][][]float64{{{1.5}}}, ""},
		"semicolons":               {"TASKS;BUSY\n1;0,25\n2;1,234\n", [][][]float64{{{1, 0.25}, {2}}}, "3 skipped"},
		"grouped by commas":        {"TASKS,BUSY\n\"2,059\",1\n", [][][]float64{{{1}}}, "2 skipped"},
		"grouped by points":        {"TASKS;BUSY\n2.059;0,5\n", [][][]float64{{{2.059, 0.5}}}, "2 doubtful"},
		"spaces and a last comma":  {"TASKS , BUSY,\n1, 2,\n", [][][]float64{{{1, 2}}}, ""},
		"a row of units":           {"TASKS,BUSY\n-,ns\n1,2\n", [][][]float64{{{1, 2}}}, ""},
		"a column of notes":        {"TASKS,BUSY,note\n1,2,slow\n", [][][]float64{{{1, 2}}}, "2 skipped"},
		"sorted JSON keys":         {`{"counters":[{"name":"TASKS","value":5}],"spindle":1}`, [][][]float64{{{5}}}, ""},
		"short row":                {"TASKS,BUSY\n1,2\n3\n", [][][]float64{{{1, 2}}}, "3 skipped"},
		"invalid cell":             {"TASKS,BUSY\ninvalid,2\n", [][][]float64{{{2}}}, "2 skipped"},
		"output between rows":      {"TASKS,BUSY\n1,2\nworking\n3,4\nwell, done\n5,6\n", [][][]float64{{{1, 2}, {3, 4}, {5, 6}}}, ""},
		"arrays on their own row":  {"TASKS,BUSY\n1\n0:9:1:1000\n", [][][]float64{{{1, 0}}}, "2 repaired"},
		"labels and a wildcard":    {"tasks,up\n1,2,3\n", [][][]float64{{{1, 2, 3}}}, "1 doubtful"},
		"no header":                {"1,2\n3,4\n", [][][]float64{{{1, 2}, {3, 4}}}, "1 doubtful"},
		"a later version":          {`{"spindle":2,"counters":{}}` + "\nTASKS,1,0.1,[s],5\n", [][][]float64{{{5}}}, "1 skipped"},
		"indented JSON":            {"{\n \"spindle\": 1,\n \"new\": 0,\n \"counters\": [\n {\"name\": \"TASKS\", \"value\": 1e3}\n ]\n}\n", [][][]float64{{{1000}}}, ""},
	} {
		t.Run(name, func(t *testing.T) {
			log := read(t, names.Replace(c.text))
			assert.Equal(t, c.want, values(log))
			var problems []string
			for _, p := range log.Problems {
				problems = append(problems, fmt.Sprint(p.Line, " ", p.Kind))
			}
			assert.Equal(t, c.problems, strings.Join(problems, ", "), log.Problems)
		})
	}
}

func TestRefusals(t *testing.T) {
	_, err := logs.Read(strings.NewReader(strings.Repeat("x", 16<<20+1)))
	require.ErrorIs(t, err, logs.ErrTooLarge)
	require.ErrorContains(t, err, "line 1 is longer than 16 MiB")

	file, err := os.Create(filepath.Join(t.TempDir(), "sparse"))
	require.NoError(t, err)
	defer file.Close()
	require.NoError(t, file.Truncate(256<<20+1))
	_, err = logs.Read(file)
	require.ErrorContains(t, err, "the limit is 256 MiB")

	broken := errors.New("broken")
	_, err = logs.Read(iotest.ErrReader(broken))
	require.ErrorIs(t, err, broken)

	_, err = logs.Read(strings.NewReader("hello\n"))
	require.ErrorIs(t, err, logs.ErrNoCounters)
	_, err = logs.Read(strings.NewReader("/\x00t\x00h\x00"))
	require.ErrorContains(t, err, "UTF-16")

	log, _ := logs.Read(strings.NewReader(strings.Repeat("invalid\n", 2000)))
	require.Len(t, log.Problems, 1001)
	assert.Contains(t, log.Problems[1000].String(), "not listed")
}

func FuzzRead(f *testing.F) {
	for _, format := range formats {
		f.Add(fixture(f, format))
		f.Add(mailed(fixture(f, format), 60))
	}
	f.Fuzz(func(t *testing.T, text string) {
		log, err := logs.Read(strings.NewReader(text))
		require.Equal(t, len(log.Runs) == 0, err != nil)
		var shown strings.Builder
		for _, p := range log.Problems {
			require.Positive(t, p.Line)
			shown.WriteString(p.Message)
		}
		for _, run := range log.Runs {
			for _, reading := range run.Readings {
				require.NotEmpty(t, reading.Figures)
				shown.WriteString(reading.Caption)
			}
			final, _ := run.Final()
			require.NotEmpty(t, final)
			for _, figure := range final {
				shown.WriteString(figure.String() + figure.Label)
				_, _ = logs.SplitName(figure.Name)
			}
		}
		require.False(t, strings.ContainsFunc(shown.String(), unicode.IsControl), "%q", &shown)
	})
}
