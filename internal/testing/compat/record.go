package compat

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Check compares today's facts with the record of that name. With update, they then replace it.
func Check(t *testing.T, name string, facts []string, update bool) {
	t.Helper()
	changelog, err := os.ReadFile(filepath.Join(moduleRoot(t), "CHANGELOG.md"))
	require.NoError(t, err)
	gone := slices.DeleteFunc(Without(Recorded(t, name), facts), func(fact string) bool { return hasUpgradeStep(string(changelog), fact) })
	if len(gone) > 0 {
		t.Fatalf("these held in the last release (%s). Restore each, or, unless it is about a saved file, "+
			"name it in backquotes under Upgrading in CHANGELOG.md:\n%s", name, strings.Join(gone, "\n"))
	}
	if update {
		lines := slices.Compact(slices.Sorted(slices.Values(facts)))
		require.NoError(t, os.WriteFile(recordPath(t, name), []byte(strings.Join(lines, "\n")+"\n"), 0o644))
	}
}

var (
	savedFile = regexp.MustCompile(`^v\d+/`)
	// What a fact is about: a Go name, a flag, a metric or a variable, a counter, or else its last word.
	subject   = regexp.MustCompile(`^\S+: (?:method \(.*?\)|\w+) (?:\w+\.)?(\w+)|(--[\w-]+)|^(?:metric|variable) (\w+)|^(/\S+)|(\S+)$`)
	upgrading = regexp.MustCompile(`(?s)### Upgrading(.*?)(?:\n##|$)`)
	code      = regexp.MustCompile("`[^`]+`")
)

func hasUpgradeStep(changelog, fact string) bool {
	name := strings.Join(subject.FindStringSubmatch(fact)[1:], "")
	named := regexp.MustCompile(`[^\w/-]` + regexp.QuoteMeta(name) + `[^\w/-]`)
	return !savedFile.MatchString(fact) && slices.ContainsFunc(code.FindAllString(upgrading.FindString(changelog), -1), named.MatchString)
}

// Recorded returns the facts in a record.
func Recorded(t *testing.T, name string) []string {
	t.Helper()
	text, err := os.ReadFile(recordPath(t, name))
	require.NoError(t, err)
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' })
}

// Saved returns the files in testdata/saved that match a pattern, those of every release.
func Saved(t *testing.T, pattern string) []string {
	t.Helper()
	paths, err := fs.Glob(os.DirFS(testdata(t, "saved")), "*/"+pattern)
	require.NoError(t, err)
	require.NotEmpty(t, paths, pattern)
	return paths
}

// SavedPath returns where one of the files of [Saved] is.
func SavedPath(t *testing.T, name string) string { return testdata(t, "saved", name) }

// Without returns the facts that are not among the others.
func Without(facts, others []string) []string {
	return slices.DeleteFunc(slices.Clone(facts), func(fact string) bool { return slices.Contains(others, fact) })
}

func recordPath(t *testing.T, name string) string { return testdata(t, "records", name+".txt") }

func testdata(t *testing.T, parts ...string) string {
	return filepath.Join(moduleRoot(t), "internal", "testing", "compat", "testdata", filepath.Join(parts...))
}

func moduleRoot(t *testing.T) string {
	dir, err := os.Getwd()
	require.NoError(t, err)
	for {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir
		}
		require.NotEqual(t, dir, filepath.Dir(dir), "the test runs outside the module")
		dir = filepath.Dir(dir)
	}
}
