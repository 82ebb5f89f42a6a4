package counters

import (
	"strings"

	"github.com/spindle/spindle/internal/text"
)

func escapeName(name string) string { return text.Escape(name) }

// A namePattern is the literal texts between the stars of what follows @.
// Only * is a wildcard there, so that names with ? or [ work as typed.
type namePattern []string

func parseNamePattern(content string) namePattern {
	if content == text.Empty {
		return namePattern{""}
	}
	var pattern namePattern
	var literal strings.Builder
	for content != "" {
		if content[0] == '*' {
			pattern, content = append(pattern, literal.String()), content[1:]
			literal.Reset()
			continue
		}
		var decoded string
		decoded, content = text.UnescapeFirst(content)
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
