package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/bench/internal/trial"
)

var allParts = []string{"open", "heldout"}

func TestEachPartHasTheWholeMix(t *testing.T) {
	for _, part := range allParts {
		programs, err := readPart(part)
		require.NoError(t, err)
		count := map[string]int{}
		for _, p := range programs {
			count[p.kinds()]++
			count[p.runtime()]++
			count[fmt.Sprint(len(p.labels), " causes")]++
		}
		for kind := range reportedAs {
			require.Equal(t, len(programs)/16, count[kind], "%s: %s", part, kind)
		}
		require.Equal(t, len(programs)/2, count["plain"], part)
		require.Equal(t, len(programs)/4, count["healthy"], part)
		require.Equal(t, len(programs)/8, count["2 causes"], part)
	}
}

func TestRepairsKeepTheResult(t *testing.T) {
	var programs []program
	for _, part := range allParts {
		more, err := readPart(part)
		require.NoError(t, err)
		programs = append(programs, more...)
	}
	binary := linkTogether(t, programs)
	for _, p := range programs {
		t.Run(p.name, func(t *testing.T) {
			t.Setenv("PROGRAM", p.name)
			want, err := trial.Output(1, time.Minute, binary, "-n=3")
			require.NoError(t, err)
			require.NotEmpty(t, want)
			command := []string{binary, "-n=3"}
			if len(p.labels) > 0 {
				command = append(command, "-repaired")
			}
			got, err := trial.Output(2, time.Minute, command...)
			require.NoError(t, err)
			require.Equal(t, string(want), string(got))
		})
	}
}

// linkTogether builds one binary that runs the program named by $PROGRAM, as a link for each
// would take most of a minute.
func linkTogether(t *testing.T, programs []program) string {
	dir := t.TempDir()
	overlay := map[string]string{}
	replace := func(file, text string) {
		overlay[file] = filepath.Join(dir, fmt.Sprint(len(overlay)))
		require.NoError(t, os.WriteFile(overlay[file], []byte(text), 0o644))
	}
	var imports, mains string
	for _, p := range programs {
		source, err := os.ReadFile(p.path() + "/main.go")
		require.NoError(t, err)
		replace(p.path()+"/main.go", strings.Replace(string(source), "package main", "package "+p.name, 1)+"var Main = main")
		imports += fmt.Sprintf("%q;", "github.com/spindle/spindle/bench/explained/"+p.path())
		mains += fmt.Sprintf("%q: %s.Main,", p.name, p.name)
	}
	replace("all/main.go", fmt.Sprintf(
		`package main; import ("os"; %s); func main() { map[string]func(){%s}[os.Getenv("PROGRAM")]() }`, imports, mains))
	encoded, err := json.Marshal(map[string]map[string]string{"Replace": overlay})
	require.NoError(t, err)
	file, binary := filepath.Join(dir, "overlay.json"), filepath.Join(dir, "all.exe")
	require.NoError(t, os.WriteFile(file, encoded, 0o644))
	_, err = trial.Output(0, 10*time.Minute, "go", "build", "-overlay", file, "-o", binary, "./all")
	require.NoError(t, err)
	return binary
}

func TestScore(t *testing.T) {
	locked := program{part: "open", name: "p", labels: []label{{"lock", []mark{{12, "get", 10, 20}}}}}
	streaming := program{part: "open", name: "p", labels: []label{{"bandwidth", []mark{{12, "get", 10, 20}}}}}
	at := func(kind, file string, line int) string {
		return fmt.Sprintf(`{"kind":%q,"place":{"file":%q,"line":%d}}`, kind, file, line)
	}
	const own = "/src/open/p/main.go"
	right, other := at("lock", own, 19), at("gc", own, 21)
	flat, slower, scales := timing{1, 1, 0.5}, timing{1, 2, 1}, timing{1, 0.5, 0.25}
	for name, c := range map[string]struct {
		program         program
		timing          timing
		outcome, causes string
		gain            float64
		faults          []string
	}{
		"second cause":          {locked, flat, "explained", other + "," + right, 2.3, nil},
		"third cause":           {locked, flat, "explained", other + "," + other + "," + right, 2, []string{"missed get:12", "no lock"}},
		"another file":          {locked, flat, "explained", at("lock", "/go/src/sync/mutex.go", 12), 2, []string{"missed get:12"}},
		"gain too high":         {locked, flat, "explained", right, 2.5, []string{"gain"}},
		"slower yet healthy":    {locked, slower, "healthy", "", 0, []string{"slows down", "called healthy", "missed get:12", "no lock", "gain"}},
		"healthy but accused":   {program{}, scales, "explained", right, 2, []string{"accused"}},
		"the machine is blamed": {program{}, scales, "explained", at("cpu-quota", "", 0), 2, nil},
		"bandwidth to spare":    {streaming, scales, "healthy", "", 0, nil},
		"bandwidth used up":     {streaming, flat, "explained", other, 2, []string{"missed get:12", "no interference"}},
	} {
		var r report
		text := fmt.Sprintf(`{"verdict":{"outcome":%q,"gain":%g},"runs":[{},{"causes":[%s]}]}`, c.outcome, c.gain, c.causes)
		require.NoError(t, json.Unmarshal([]byte(text), &r))
		require.Equal(t, c.faults, new(score).add(c.program, c.timing, r, 2), name)
	}
}
