package text

// This file holds how the name of a lock or a task is written inside a
// counter's name, for the packages that print it and those that read it back.

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Empty stands for the name "", because nothing after @ is an error.
const Empty = `\e`

// Escape returns the name of a lock or a task as it is printed after @:
// printable text on one line, without a quote, that selects this name alone.
func Escape(name string) string {
	if name == "" {
		return Empty
	}
	if !strings.ContainsFunc(name, func(r rune) bool { return r < ' ' || r > '~' || r == '*' || r == ',' || r == '\\' || r == '"' }) {
		return name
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

// UnescapeFirst decodes the escape or the byte with which text begins. A
// backslash that begins no escape stands for itself.
func UnescapeFirst(text string) (decoded, rest string) {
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

// Unescape undoes [Escape].
func Unescape(text string) string {
	if text == Empty {
		return ""
	}
	var name strings.Builder
	for text != "" {
		var decoded string
		decoded, text = UnescapeFirst(text)
		name.WriteString(decoded)
	}
	return name.String()
}
