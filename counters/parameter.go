package counters

import (
	"strings"

	"github.com/spindle/spindle/internal/spelling"
)

func escapeName(name string) string { return spelling.Escape(name) }

// A namePattern is the literal texts between the stars of what follows @.
// Only * is a wildcard there, so that names with ? or [ work as typed.
type namePattern []string

func parseNamePattern(text string) namePattern {
	if text == spelling.Empty {
		return namePattern{""}
	}
	var pattern namePattern
	var literal strings.Builder
	for text != "" {
		if text[0] == '*' {
			pattern, text = append(pattern, literal.String()), text[1:]
			literal.Reset()
			continue
		}
		var decoded string
		decoded, text = spelling.UnescapeFirst(text)
		literal.WriteString(decoded)
	}
	return append(pattern, literal.String())
}

func (p namePattern) matches(name string) bool {
	last := len(p) - 1
	if last == 0 {
		return name == p[0]
	}
	rest, ok := strings.CutPrefix(name, p[0])
	for i := 1; ok && i < last; i++ {
		_, rest, ok = strings.Cut(rest, p[i])
	}
	return ok && strings.HasSuffix(rest, p[last])
}
