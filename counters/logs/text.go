package logs

import (
	"bytes"
	"fmt"
	"strconv"
	"strings"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/text"
)

// formulaSigns are what a spreadsheet takes for the start of a formula.
const formulaSigns = "=+-@"

// inert returns text that neither a terminal nor a spreadsheet acts on.
func inert(content string) string {
	content = guardSemicolons(text.Printable(content))
	if content != "" && content[0] != '/' && strings.IndexAny(strings.TrimLeft(content, " "), formulaSigns) == 0 {
		return "'" + content
	}
	return content
}

// guardSemicolons escapes a formula's sign after a semicolon, where the
// spreadsheets of many countries begin a new cell.
func guardSemicolons(text string) string {
	if strings.IndexByte(text, ';') < 0 {
		return text
	}
	for _, sign := range formulaSigns {
		text = strings.ReplaceAll(text, ";"+string(sign), fmt.Sprintf(`;\u%04x`, sign))
	}
	return text
}

func appendCell(out []byte, text string) []byte {
	if text = inert(text); !strings.ContainsAny(text, `,"`) {
		return append(out, text...)
	}
	return append(append(append(out, '"'), strings.ReplaceAll(text, `"`, `""`)...), '"')
}

// appendValue appends the value field of the normal format.
func appendValue(out []byte, s counters.Sample) []byte {
	if s.Histogram == nil {
		return appendNumber(out, s)
	}
	line := counters.Sample{Histogram: s.Histogram}.AppendTo(nil)
	return append(out, line[bytes.LastIndexByte(line, ',')+1:]...)
}

func appendNumber(out []byte, s counters.Sample) []byte {
	if n, ok := s.Int(); ok {
		return strconv.AppendInt(out, n, 10)
	}
	return strconv.AppendFloat(out, s.Value, 'f', -1, 64)
}

// restoreSigns undoes the escapes that only one format needs. An escaped
// backslash is matched too, so that what follows it begins no escape.
func restoreSigns(text string) string {
	if !strings.Contains(text, `\u00`) {
		return text
	}
	return strings.NewReplacer(`\\`, `\\`, `\u0020`, " ", `\u003e`, ">", `\u0060`, "`", `\u007c`, "|", `\u005b`, "[", `\u003d`, "=", `\u002b`, "+", `\u002d`, "-", `\u0040`, "@").Replace(text)
}
