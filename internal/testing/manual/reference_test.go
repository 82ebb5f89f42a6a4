package manual_test

import (
	"flag"
	"fmt"
	"strings"
	"testing"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/config"
	"github.com/spindle/spindle/internal/testing/manual"
)

var update = flag.Bool("update", false, "rewrite the lists in docs/reference.md")

func TestReferenceListsEveryFlag(t *testing.T) {
	manual.Generated(t, root, "flags", config.Reference(), *update)
}

func TestReferenceListsEveryCounter(t *testing.T) {
	var list strings.Builder
	for _, typ := range counters.Types() {
		name, marks := typ.Name, ""
		if strings.HasPrefix(typ.Per, "name") {
			name += "@*"
		}
		if strings.HasPrefix(typ.Accuracy, "sampled") {
			marks = "~"
		}
		if marks += typ.Unit; marks != "" {
			marks = " (" + marks + ")"
		}
		first, _, _ := strings.Cut(strings.TrimSuffix(typ.Meaning, "."), ". ")
		fmt.Fprintf(&list, "- `%s`%s: %s.\n", name, marks, first)
	}
	manual.Generated(t, root, "counters", list.String(), *update)
}
