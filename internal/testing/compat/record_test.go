package compat

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestARecordOnlyGrows(t *testing.T) {
	for name, c := range map[string]struct {
		facts      []string
		update     bool
		err, after string
	}{
		"the same":           {[]string{"c", "a"}, false, "", "a\nc\n"},
		"added":              {[]string{"a", "b", "c"}, false, "Record them", "a\nc\n"},
		"added and recorded": {[]string{"c", "b", "a"}, true, "", "a\nb\nc\n"},
		"removed":            {[]string{"a"}, false, "BREAK", "a\nc\n"},
		"removed by update":  {[]string{"a"}, true, "BREAK", "a\nc\n"},
		"changed by update":  {[]string{"a", "d"}, true, "- c\n+ d\n", "a\nc\n"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), "record.txt")
			require.NoError(t, os.WriteFile(path, []byte("a\nc\n"), 0o644))
			if err := reconcile(path, c.facts, c.update); c.err == "" {
				require.NoError(t, err)
			} else {
				require.ErrorContains(t, err, c.err)
			}
			after, err := os.ReadFile(path)
			require.NoError(t, err)
			require.Equal(t, c.after, string(after))
		})
	}
}
