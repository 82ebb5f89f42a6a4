package goruntime

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
)

func outputOf(t *testing.T, program string, args ...string) string {
	t.Helper()
	out, err := exec.CommandContext(t.Context(), program, args...).CombinedOutput()
	require.NoError(t, err, string(out))
	return string(out)
}

func needProgram(t *testing.T, name string) {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil && os.Getenv("CI") != "true" {
		t.Skip("needs", name)
	}
}

func TestWhatProgramsAreFoundToHold(t *testing.T) {
	if testenv.Slow() {
		t.Skip("the ordinary build runs this")
	}
	needProgram(t, "go")
	built := t.TempDir()
	outputOf(t, "go", "build", "-o", built, "./testdata/hazards/...")

	t.Run("Functions yields what the linker lists", func(t *testing.T) {
		program := filepath.Join(built, "none")
		yielded := strings.Split(strings.TrimSuffix(outputOf(t, program, "functions"), "\n"), "\n")
		// A function has a size, which a marker has not.
		linked := map[string]bool{}
		for line := range strings.Lines(outputOf(t, "go", "tool", "nm", "-size", program)) {
			if f := strings.Fields(line); len(f) >= 4 && strings.EqualFold(f[2], "t") && f[1] != "0" {
				linked[f[0]] = true
			}
		}
		assert.Len(t, yielded, len(linked))
		assert.Subset(t, yielded, []string{"main.main", "runtime.main"})
	})
	for program, want := range map[string]string{
		"none":     "^$",
		"pull":     "uses iter.Pull",
		"pull2":    "uses iter.Pull",
		"process":  "can start processes",
		"maxprocs": "SetDefaultGOMAXPROCS",
		"cgo":      "calls C",
	} {
		t.Run("PinHazard of "+program, func(t *testing.T) {
			if program == "cgo" && strings.TrimSpace(outputOf(t, "go", "env", "CGO_ENABLED")) != "1" {
				require.NotEqual(t, "true", os.Getenv("CI"), "CI needs a C compiler")
				t.Skip("needs a C compiler")
			}
			assert.Regexp(t, want, outputOf(t, filepath.Join(built, program)))
		})
	}
}
