package manual

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

//go:generate go test -count=1 -p=1 . ../../../counters/prom ../../../cmd/spindle -run ^TestReference -update

// Generated holds one part of docs/reference.md to its content, or with update rewrites it.
func Generated(t *testing.T, root, part, content string, update bool) {
	t.Helper()
	path, opening := filepath.Join(root, "docs", "reference.md"), "<!-- generated: "+part+" -->\n"
	page, err := os.ReadFile(path)
	require.NoError(t, err)
	before, rest, found := strings.Cut(string(page), opening)
	end := strings.Index(rest, "<!-- end -->")
	require.True(t, found && end >= 0, "%s has no part %q", path, part)
	if content = "\n" + content + "\n"; update {
		require.NoError(t, os.WriteFile(path, []byte(before+opening+content+rest[end:]), 0o644))
		return
	}
	require.Equal(t, content, rest[:end], "run go generate ./internal/testing/manual")
}
