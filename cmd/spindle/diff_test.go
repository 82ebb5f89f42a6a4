package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/cmd/spindle/internal/diff"
	"github.com/spindle/spindle/internal/testing/compat"
	"github.com/spindle/spindle/internal/text"
)

// logOfRuns saves a run on two workers for each wall time. Each has two seconds of
// work, and loses the rest to one lock.
func logOfRuns(t *testing.T, lock string, walls ...float64) string {
	var log strings.Builder
	for _, wall := range walls {
		lost := 2*wall - 2
		line := func(object, counter string, seconds float64) {
			fmt.Fprintf(&log, "/%s{locality#0/total/total}/%s,1,%f,[s],%.0f,[ns]\n", object, counter, wall, seconds*1e9)
		}
		log.WriteString("next run\n")
		line("threads", "time/cumulative", 2)
		line("threads", "time/cumulative-overhead", lost)
		line("threads", "time/overhead/scheduling", 0)
		line("threads", "time/overhead/locks", lost)
		line("threads", "time/overhead/no-work", 0)
		line("threads", "time/cumulative@steady", 2)
		line("locks", "time/idle-caused@"+text.Escape(lock), lost)
		line("locks", "time/wait@"+text.Escape(lock), 100*lost)
	}
	path := filepath.Join(t.TempDir(), "runs.log")
	require.NoError(t, os.WriteFile(path, []byte(log.String()), 0o644))
	return path
}

func runDiff(args ...string) (status int, output string) {
	var out strings.Builder
	root := newRootCommand()
	root.SetArgs(append([]string{"diff"}, args...))
	root.SetOut(&out)
	root.SetErr(&out)
	return execute(root), out.String()
}

func TestDiffTellsChangeFromNoise(t *testing.T) {
	for name, c := range map[string]struct {
		before, after []float64
		status        int
		says          string
	}{
		"slower":               {[]float64{1, 1.01, 1.02}, []float64{1.9, 2, 2.1}, 1, `lock "histogram": idle-caused`},
		"faster":               {[]float64{1.9, 2, 2.1}, []float64{1, 1.01, 1.02}, 0, `lock "histogram": idle-caused`},
		"the same":             {[]float64{1, 1.01, 1.02}, []float64{1.02, 1, 1.03}, 0, "No cause, lock or task name changed"},
		"under the limit":      {[]float64{1, 1, 1}, []float64{1.08, 1.08, 1.08}, 0, "slower\n"},
		"a noisy machine":      {[]float64{1, 1.05, 1.4}, []float64{1.02, 1.3, 1.5}, 0, "within noise"},
		"an outlier before":    {[]float64{1, 1.01, 3}, []float64{1.3, 1.31, 1.32}, 1, "FAIL: 29.7% slower on 2 workers"},
		"an outlier after":     {[]float64{1, 1.01, 1.02}, []float64{1, 1.01, 3}, 0, "PASS"},
		"one run on each side": {[]float64{1}, []float64{1.2}, 1, "say little about noise"},
	} {
		t.Run(name, func(t *testing.T) {
			before, after := logOfRuns(t, "histogram", c.before...), logOfRuns(t, "histogram", c.after...)
			status, output := runDiff("--fail-above=10%", before, after)
			assert.Equal(t, c.status, status, output)
			assert.Contains(t, output, c.says)
			assert.NotContains(t, output, "steady")
			status, _ = runDiff(before, after)
			assert.Zero(t, status)
		})
	}
}

func TestDiffKeepsANameAsText(t *testing.T) {
	const name = "a|b`@all <img>\x1b[2J"
	before, after := logOfRuns(t, name, 1), logOfRuns(t, name, 2)
	_, output := runDiff(before, after)
	assert.Contains(t, output, "lock \"a|b`@all <img>\\x1b[2J\"")
	_, output = runDiff("--markdown", before, after)
	assert.Contains(t, output, "| 0 | 2 s | +2 s | lock `a\\x7cb\\x60@all <img>\\x1b[2J`: idle-caused |\n")
	_, output = runDiff("--json", before, after)
	var comparison diff.Comparison
	require.NoError(t, json.Unmarshal([]byte(output), &comparison))
	assert.Equal(t, diff.Delta{Before: 1, After: 2, Noise: 0.05, Real: true}, comparison.Walls[0].Delta)
	assert.Equal(t, name, comparison.Changes[len(comparison.Changes)-1].Name)
}

func TestDiffReadsEveryReleasedReport(t *testing.T) {
	for _, name := range compat.Saved(t, "report-*.json") {
		status, output := runDiff("--fail-above=0%", compat.SavedPath(t, name), compat.SavedPath(t, name))
		assert.Zero(t, status, output)
		assert.Contains(t, output, "+0.0%")
	}
}

func TestDiffRefusesBadInput(t *testing.T) {
	good := logOfRuns(t, "queue", 1)
	file := func(content string) string {
		path := filepath.Join(t.TempDir(), "bad")
		require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
		return path
	}
	for want, args := range map[string][]string{
		"name two files":    {good},
		"with its sign":     {"--fail-above=0.1", good, good},
		"choose one":        {"--json", "--markdown", good, good},
		"absent":            {good, "absent"},
		"it is empty":       {file(""), good},
		"found no counters": {good, file("hello\n")},
		"its wall time":     {good, file("/threads{locality#0/total}/count/cumulative,1,1,[s],5\n")},
	} {
		status, output := runDiff(args...)
		assert.Equal(t, statusUsage, status, output)
		assert.Contains(t, output, want)
	}
}
