package main

import (
	"encoding/xml"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func save(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "part.json")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

// benchFrom keeps paths whole, though they have spaces.
func benchFrom(args ...string) (status int, stdout, stderr string) {
	var out, errOut strings.Builder
	status = run(append([]string{"-from"}, args...), &out, &errOut)
	return status, out.String(), errOut.String()
}

func TestSavedPartsGiveTheTablesVerdictsAndPlot(t *testing.T) {
	_, tree, _ := bench("-json -contenders spindle,serial,goroutines -workloads tree")
	_, grain, _ := bench("-json -contenders spindle,serial -workloads grain")
	_, again, _ := benchFrom(save(t, "\ufeff"+strings.ReplaceAll(tree, "\n", "\r\n")), "-json")
	assert.Equal(t, tree, again)

	plot := filepath.Join(t.TempDir(), "plot.svg")
	status, stdout, stderr := benchFrom(save(t, tree)+","+save(t, grain), "-from", save(t, tree), "-plot", plot)
	require.Zero(t, status, stderr)
	assert.Contains(t, stderr, `replaces the earlier "tree"`)
	assert.Equal(t, 1, strings.Count(stdout, "== tree"))
	assert.Contains(t, stdout, "== grain")
	assert.Regexp(t, `(holds|MISSED) +typed Apply: times as fast as goroutines`, stdout)

	svg, err := os.ReadFile(plot)
	require.NoError(t, err)
	var picture struct {
		Texts []string `xml:"text"`
	}
	require.NoError(t, xml.Unmarshal(svg, &picture))
	assert.Subset(t, picture.Texts, []string{"tree, per task", "goroutines", "90%"})
	assert.NotRegexp(t, "NaN|Inf", string(svg))
}

func TestBadRecordsAreRefusedWithTheirCause(t *testing.T) {
	const good = `{"machine":{"cpu":"A"},"cases":[{"name":"tree"}]}`
	for want, args := range map[string][]string{
		"not the output of -json":  {save(t, good[:30])},
		"it has no cases":          {save(t, "{}")},
		"a case or a row is empty": {save(t, `{"cases":[null]}`)},
		"is from B":                {save(t, good), "-from", save(t, strings.Replace(good, "A", "B", 1))},
		"absent.json":              {filepath.Join(t.TempDir(), "absent.json")},
		"nothing to draw":          {save(t, good), "-plot", filepath.Join(t.TempDir(), "plot.svg")},
		"cannot write":             {save(t, good), "-plot", filepath.Join(t.TempDir(), "absent", "plot.svg")},
	} {
		status, _, stderr := benchFrom(args...)
		assert.Equal(t, 1, status, want)
		assert.Contains(t, stderr, want)
	}
}
