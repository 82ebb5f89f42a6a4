package text

import (
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Printable returns text with Go's escapes for whatever a terminal would act
// on. A name that package counters made has them already.
func Printable(text string) string {
	plain := 0
	for plain < len(text) && text[plain]-' ' <= '~'-' ' {
		plain++
	}
	if plain == len(text) {
		return text
	}
	out := []byte(text[:plain])
	for rest := text[plain:]; rest != ""; {
		r, size := utf8.DecodeRuneInString(rest)
		if unicode.IsPrint(r) && size == utf8.RuneLen(r) {
			out = append(out, rest[:size]...)
		} else {
			out = append(out, strings.Trim(strconv.QuoteToASCII(rest[:size]), `"`)...)
		}
		rest = rest[size:]
	}
	return string(out)
}
