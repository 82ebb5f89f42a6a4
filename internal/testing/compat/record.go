package compat

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

// Check compares facts with the record of that name. With update, it adds the new ones.
func Check(t *testing.T, name string, facts []string, update bool) {
	t.Helper()
	require.NotEmpty(t, facts)
	if err := reconcile(recordPath(t, name), facts, update); err != nil {
		t.Error(err)
	}
}

// Recorded returns the facts in a record.
func Recorded(t *testing.T, name string) []string {
	t.Helper()
	facts, err := load(recordPath(t, name))
	require.NoError(t, err)
	return facts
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

func reconcile(path string, facts []string, update bool) error {
	recorded, err := load(path)
	if err != nil {
		return err
	}
	facts = slices.Compact(slices.Sorted(slices.Values(facts)))
	gone, added := Without(recorded, facts), Without(facts, recorded)
	switch name := filepath.Base(path); {
	case len(gone) > 0:
		return fmt.Errorf("this is a BREAK of what was released (%s). Restore each line with a -, and put what is new beside it:\n%s%s",
			name, marked("- ", gone), marked("+ ", added))
	case len(added) == 0:
		return nil
	case update:
		return os.WriteFile(path, []byte(marked("", facts)), 0o644)
	default:
		return fmt.Errorf("these are new, and can never be taken back once released. Record them in %s with go generate ./internal/testing/compat:\n%s",
			name, marked("+ ", added))
	}
}

// Without returns the facts that are not among the others.
func Without(facts, others []string) []string {
	return slices.DeleteFunc(slices.Clone(facts), func(fact string) bool { return slices.Contains(others, fact) })
}

func marked(mark string, facts []string) string {
	var text strings.Builder
	for _, fact := range facts {
		text.WriteString(mark + fact + "\n")
	}
	return text.String()
}

// load takes a missing file for an empty record.
func load(path string) ([]string, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return strings.FieldsFunc(string(text), func(r rune) bool { return r == '\n' || r == '\r' }), err
}

func recordPath(t *testing.T, name string) string { return testdata(t, "records", name+".txt") }

// testdata finds this package's files from the folder of any package in the module.
func testdata(t *testing.T, parts ...string) string {
	dir, err := os.Getwd()
	require.NoError(t, err)
	for {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return filepath.Join(dir, "internal", "testing", "compat", "testdata", filepath.Join(parts...))
		}
		require.NotEqual(t, dir, filepath.Dir(dir), "the test runs outside the module")
		dir = filepath.Dir(dir)
	}
}
