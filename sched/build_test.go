package sched_test

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
)

const module = "github.com/spindle/spindle/"

func needProgram(t *testing.T, name string) {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		require.NotEqual(t, "true", os.Getenv("CI"), "CI needs %s", name)
		t.Skip("needs", name)
	}
}

// skipRepeatedBuild skips a test that makes a build of its own, the same whatever this one is.
func skipRepeatedBuild(t *testing.T) {
	t.Helper()
	if testenv.Slow() {
		t.Skip("the ordinary build runs this")
	}
}

func output(t *testing.T, program string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	command := exec.CommandContext(t.Context(), program, args...)
	command.Stderr = &stderr
	out, err := command.Output()
	require.NoError(t, err, stderr.String())
	return string(out)
}

func TestTheCoreLinksNothingHeavy(t *testing.T) {
	needProgram(t, "go")
	dependencies := output(t, "go", "list", "-deps", module+"sched", module+"sched/par", module+"lock", module+"counters")
	require.Contains(t, dependencies, module+"internal/measure/clock\n")
	heavy := regexp.MustCompile(`(?m)^(net/http|html/template|crypto/tls|github\.com/(nats-io|prometheus|gdamore|spf13|stretchr))\b.*`)
	require.Empty(t, heavy.FindAllString(dependencies, -1))
}

// A call would make an uncontended Lock and Unlock, or a fork, half as dear again.
func TestFastPathsAreInlined(t *testing.T) {
	skipRepeatedBuild(t)
	needProgram(t, "go")
	t.Setenv("GOARCH", "amd64")
	report, err := exec.CommandContext(t.Context(), "go", "build", "-gcflags=-m", module+"lock").CombinedOutput()
	require.NoError(t, err, string(report))
	require.Contains(t, string(report), "can inline (*Mutex).Lock\n")
	require.Contains(t, string(report), "can inline (*Mutex).Unlock\n")

	report, err = exec.CommandContext(t.Context(), "go", "build", "-gcflags=-m", "./testdata/inlined").CombinedOutput()
	require.NoError(t, err, string(report))
	for _, literal := range []string{`Apply\[`, `Fork\[`, `\(\*Task\)\.Worker`} {
		// Go 1.26 names an inlined literal after its caller, and Go 1.27 after its package.
		require.Regexp(t, `(?m)inlined\.go:.* inlining call to (use|sched)\.`+literal+`.*\.func\d+$`, string(report))
	}
}

func TestTasksCallCAndBlockInsideItsCallbacks(t *testing.T) {
	skipRepeatedBuild(t)
	needProgram(t, "go")
	needProgram(t, "gcc")
	if host := strings.TrimSpace(output(t, "go", "env", "GOHOSTARCH")); host != runtime.GOARCH {
		t.Skip("gcc compiles for", host)
	}
	t.Setenv("CGO_ENABLED", "1")
	program := filepath.Join(t.TempDir(), "callback.exe")
	output(t, "go", "build", "-o", program, "./testdata/callback")
	for _, bind := range []string{"scatter", "none"} {
		require.Equal(t, "10 children\n", output(t, program, "--threads=1", "--bind="+bind))
		require.Equal(t, "10 children\n", output(t, program, "--threads=2", "--bind="+bind))
	}
}
