package counters

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// emptyName stands for the name "", because nothing after @ is an error.
const emptyName = `\e`

// escapeName returns the name of a lock or a task as it is printed after @:
// printable text on one line, without a quote, that selects this name alone.
func escapeName(name string) string {
	if name == "" {
		return emptyName
	}
	var out strings.Builder
	for name != "" {
		r, size := utf8.DecodeRuneInString(name)
		switch {
		case r == '*' || r == ',' || r == '\\':
			out.WriteString(`\` + name[:size])
		case r == '"' || r == utf8.RuneError && size == 1:
			fmt.Fprintf(&out, `\x%02x`, name[0])
		case unicode.IsPrint(r):
			out.WriteRune(r)
		default:
			out.WriteString(strings.Trim(strconv.QuoteRuneToASCII(r), "'"))
		}
		name = name[size:]
	}
	return out.String()
}

// A namePattern is the literal texts between the stars of what follows @.
// Only * is a wildcard there, so that names with ? or [ work as typed.
type namePattern []string

func parseNamePattern(text string) namePattern {
	if text == emptyName {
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
		decoded, text = unescapeFirst(text)
		literal.WriteString(decoded)
	}
	return append(pattern, literal.String())
}

// unescapeFirst decodes the escape or the byte with which text begins. A
// backslash that begins no escape stands for itself.
func unescapeFirst(text string) (decoded, rest string) {
	if text[0] != '\\' {
		return text[:1], text[1:]
	}
	if strings.HasPrefix(text, `\*`) || strings.HasPrefix(text, `\,`) {
		return text[1:2], text[2:]
	}
	r, isRune, rest, err := strconv.UnquoteChar(text, '"')
	switch {
	case err != nil:
		return text[:1], text[1:]
	case isRune:
		return string(r), rest
	}
	return string([]byte{byte(r)}), rest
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
