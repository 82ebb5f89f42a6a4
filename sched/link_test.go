package sched_test

import (
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
)

// Once anything calls a method by its name, the linker keeps every exported method of the whole program.
func TestMainLinksNothingThatBloatsAProgram(t *testing.T) {
	if testenv.Slow() {
		t.Skip("the ordinary build runs this")
	}
	build := exec.CommandContext(t.Context(), "go", "build", "-ldflags=-dumpdep", "-o", filepath.Join(t.TempDir(), "program"), "../examples/nqueens")
	graph, err := build.CombinedOutput()
	require.NoError(t, err, "%.2000s", graph)
	require.True(t, regexp.MustCompile(`-> \S+/sched\.Main\n`).Match(graph), "the linker's graph has another form")
	bloat := regexp.MustCompile(`(?m)^.*(<ReflectMethod>|-> (os/exec|net/http|text/template)\.).*$`)
	require.Empty(t, bloat.FindAllString(string(graph), 5))
}
