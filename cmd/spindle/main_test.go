package main

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters/explain"
	"github.com/spindle/spindle/internal/testing/testenv"
)

// The test binary is also the command and the programs that it runs, if its
// first argument says so.
const (
	asCommand = "as-command"
	asProgram = "as-program"
)

func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == asCommand {
		os.Args = os.Args[1:]
		main()
	}
	if len(os.Args) > 2 && os.Args[1] == asProgram {
		os.Args = os.Args[2:]
		playProgram(os.Args[0])
		return
	}
	m.Run()
}

// An invocation is the command in a process of its own.
type invocation struct {
	*exec.Cmd
	stdout, stderr strings.Builder
}

func self(t *testing.T, args ...string) []string {
	t.Helper()
	if testenv.Emulated() {
		t.Skip("an emulated binary cannot run itself")
	}
	path, err := os.Executable()
	require.NoError(t, err)
	return append([]string{path}, args...)
}

func invoke(t *testing.T, args ...string) *invocation {
	t.Helper()
	i := &invocation{Cmd: exec.CommandContext(t.Context(), self(t)[0], append([]string{asCommand}, args...)...)}
	i.Env = append(os.Environ(), "GORACE=atexit_sleep_ms=0")
	i.Stdout, i.Stderr = &i.stdout, &i.stderr
	return i
}

// expect starts the command if need be, and requires its exit status.
func (i *invocation) expect(t *testing.T, status int) (stdout, stderr string) {
	t.Helper()
	if i.Process == nil {
		require.NoError(t, i.Start())
	}
	_ = i.Wait() // the status says how it went
	require.Equal(t, status, i.ProcessState.ExitCode(), i.stderr.String())
	return i.stdout.String(), i.stderr.String()
}

func decodeSaved(t *testing.T, text string) (document saved[explain.Report]) {
	t.Helper()
	require.NoError(t, json.Unmarshal([]byte(text), &document), text)
	return document
}

func fileWith(t *testing.T, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "log.txt")
	require.NoError(t, os.WriteFile(path, []byte(content), 0o600))
	return path
}

func contentOf(t *testing.T, path string) string {
	t.Helper()
	content, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(content)
}

func TestMistakesOfUsageGiveStatus2(t *testing.T) {
	log := fileWith(t, recorded(1, "a"))
	for message, args := range map[string][]string{
		`Did you mean this?`:           {"explian"},
		"name a file of counters":      {"explain"},
		"unknown flag: --jsno":         {"explain", "--jsno", log},
		"would overwrite its input":    {"explain", "--html", log, log},
		"need the name of a file":      {"explain", "--html", "--json", log},
		"name the program":             {"scale", "--"},
		"not a valid number of worker": {"scale", "--workers=1,0", "absent"},
		"--repeats=0":                  {"scale", "--repeats=0", "absent"},
		"--timeout=-1s":                {"scale", "--timeout=-1s", "absent"},
		"no plain file":                {"scale", "--input", t.TempDir(), "absent"},
		"cannot write":                 {"scale", "--html", filepath.Join(t.TempDir(), "no", "page.html"), "absent"},
	} {
		stdout, stderr := invoke(t, args...).expect(t, statusUsage)
		require.Contains(t, stderr, message)
		require.Empty(t, stdout)
	}
	require.Equal(t, recorded(1, "a"), contentOf(t, log))
}
