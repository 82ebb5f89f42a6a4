package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime/trace"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters/explain"
	"github.com/spindle/spindle/internal/testing/testenv"
)

// A module in an old version of the language, whose names are those of the probe's imports.
var plainModule = map[string]string{
	"go.mod": "module plain\n\ngo 1.16\n",
	"main.go": `package main

import (
	sys "os"
	"time"
)

var trace, pprof, runtime, os int

func main() {
	wait()
	sys.Exit(0)
}

func wait() { time.Sleep(20 * time.Millisecond) }
`,
	"main_test.go":   "package main\n\nimport \"testing\"\n\nfunc BenchmarkWait(b *testing.B) {\n\tfor i := 0; i < b.N; i++ {\n\t\twait()\n\t}\n}\n",
	"broken/main.go": "package main\n\nfunc main() { absent() }\n",
}

func writeModule(t *testing.T) string {
	t.Helper()
	if testenv.Slow() {
		t.Skip("the ordinary build runs this")
	}
	dir := t.TempDir()
	require.NoError(t, os.Mkdir(filepath.Join(dir, "broken"), 0o700))
	for name, text := range plainModule {
		require.NoError(t, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o600))
	}
	return dir
}

func TestScaleTracesAModuleThatKnowsNothingOfSpindle(t *testing.T) {
	for _, command := range []string{"run .", "run main.go", "test -bench Wait -benchtime 10ms"} {
		t.Run(command, func(t *testing.T) {
			t.Parallel()
			dir := writeModule(t)
			stdout, _ := invoke(t, append([]string{"scale", "-qw=2", "-r=1", "--json", "go", "-C", dir}, strings.Fields(command)...)...).expect(t, 0)
			document := decodeSaved(t, stdout)
			require.Len(t, document.Inputs, 2, document.Remarks)
			idle := document.Inputs[1].Process.Profile.Idle
			at := slices.IndexFunc(idle, func(e explain.Entry) bool {
				return e.Kind == explain.Blocking && e.Place != nil && e.Place.Library == "time.Sleep"
			})
			require.GreaterOrEqual(t, at, 0, idle)
			require.Regexp(t, `\.wait \(main\.go:15\)`, idle[at].Place.String())
			require.Equal(t, strings.HasPrefix(command, "test"), strings.Contains(stdout, "Every run had -benchtime=1x"))

			left, err := os.ReadDir(dir)
			require.NoError(t, err)
			require.Len(t, left, len(plainModule))

			program := document.Inputs[0].Process.Program
			_, stderr := invoke(t, "explain", fileWith(t, stdout), fileWith(t, strings.ReplaceAll(stdout, program, "changed"))).expect(t, statusFailed)
			require.Contains(t, stderr, "another build")
		})
	}
}

func TestAFailedBuildShowsTheCompilersWords(t *testing.T) {
	t.Parallel()
	_, stderr := invoke(t, "scale", "go", "-C", writeModule(t), "run", "./broken").expect(t, statusFailed)
	require.Regexp(t, `(?s)the build failed.*undefined: absent`, stderr)
	require.NotContains(t, stderr, "probe")
}

func TestExplainReadsATraceFromAFileOrAService(t *testing.T) {
	var recorded strings.Builder
	require.NoError(t, trace.Start(&recorded))
	trace.Stop()
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.String() != "/debug/pprof/trace?seconds=1" {
			http.NotFound(w, r)
			return
		}
		_, _ = w.Write([]byte(recorded.String()))
	}))
	defer service.Close()
	for _, source := range []string{fileWith(t, recorded.String()), service.URL, service.URL + "/debug/pprof/heap"} {
		stdout, _ := invoke(t, "explain", "--json", "--seconds=1", source).expect(t, 0)
		require.True(t, decodeSaved(t, stdout).Report.Runs[0].OfProcess)
	}
	fails := func(source, message string) {
		_, stderr := invoke(t, "explain", "--seconds=1", source).expect(t, statusFailed)
		require.Contains(t, stderr, message)
	}
	fails(fileWith(t, recorded.String()[:recorded.Len()/2]), "cut off")
	fails(service.URL+"/elsewhere", "import net/http/pprof")

	silent := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer silent.Close()
	fails(silent.URL, "no answer")
}
