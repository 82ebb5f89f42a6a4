package counters_test

import (
	"flag"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
)

var update = flag.Bool("update", false, "rewrite the table of types in docs/counters.md")

func TestDocsListEveryType(t *testing.T) {
	const (
		page   = "../docs/counters.md"
		marker = "<!-- The rest is generated: go test ./counters -run TestDocs -update -->\n"
	)
	have, err := os.ReadFile(page)
	require.NoError(t, err)
	prose, _, found := strings.Cut(string(have), marker)
	require.True(t, found, "%s lacks the line %s", page, marker)

	var want strings.Builder
	want.WriteString(prose + marker + "\n| Type | Unit | Per | Meaning | Accuracy |\n|---|---|---|---|---|\n")
	for _, typ := range counters.Types() {
		fmt.Fprintf(&want, "| `%s` | %s | %s | %s | %s |\n", typ.Name, typ.Unit, typ.Per, typ.Meaning, typ.Accuracy)
	}
	if *update {
		require.NoError(t, os.WriteFile(page, []byte(want.String()), 0o644))
		return
	}
	require.Equal(t, want.String(), string(have), "run go test ./counters -run TestDocs -update")
}
