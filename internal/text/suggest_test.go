package text

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestNearest(t *testing.T) {
	candidates := []string{"bind", "bond", "threads", "print-counter-interval"}
	for typed, want := range map[string]string{
		"thraeds":                   "threads",
		"THREADS":                   "threads",
		"band":                      "bind",
		"interval":                  "print-counter-interval",
		strings.Repeat("bond", 1e6): "bond",
	} {
		assert.Equal(t, want, Nearest(typed, candidates), Quote(typed))
	}
	assert.Empty(t, Nearest("bind", nil))
}

func TestQuoteKeepsAMessageOnOneShortLine(t *testing.T) {
	assert.Equal(t, `"a\nb\x1b"`, Quote("a\nb\x1b"))
	assert.Equal(t, `"`+strings.Repeat("x", 120)+`"...`, Quote(strings.Repeat("x", 121)))
}
