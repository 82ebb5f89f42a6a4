package tomlfile

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/spindle/spindle/internal/text"
)

// Quote returns UTF-8 text as a TOML string, with escapes for whatever a terminal
// would act on.
func Quote(text string) string {
	out := []byte{'"'}
	for _, r := range text {
		switch {
		case r == '"' || r == '\\':
			out = append(out, '\\', byte(r))
		case unicode.IsPrint(r) && r != unicode.ReplacementChar:
			out = append(out, string(r)...)
		case r <= 0xFFFF:
			out = fmt.Appendf(out, `\u%04X`, r)
		default:
			out = fmt.Appendf(out, `\U%08X`, r)
		}
	}
	return string(append(out, '"'))
}

// Key returns a dotted key, with quotes around the parts that need them.
func Key(parts ...string) string {
	spelt := make([]string, len(parts))
	for i, part := range parts {
		if spelt[i] = part; part == "" || strings.ContainsFunc(part, needsQuotes) {
			spelt[i] = Quote(part)
		}
	}
	return strings.Join(spelt, ".")
}

func needsQuotes(r rune) bool {
	return r > unicode.MaxASCII || r != '-' && r != '_' && !unicode.IsLetter(r) && !unicode.IsDigit(r)
}

// Show returns a key for a message.
func Show(key []string) string { return text.Quote(strings.Join(key, ".")) }

// String names the types, as in "a string or an array".
func (t Type) String() string {
	var names []string
	for i, name := range []string{"a string", "an integer", "a boolean", "an array", "a table", "a float", "a date or time"} {
		if t&(1<<i) != 0 {
			names = append(names, name)
		}
	}
	return strings.Join(names, " or ")
}
