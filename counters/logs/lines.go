package logs

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"regexp"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	maxLogBytes  = 256 << 20
	maxLineBytes = 16 << 20 // a JSON line of some 100,000 counters

	// A cell of two bytes becomes a figure of over a hundred.
	maxCells   = 4_000_000
	maxColumns = 250_000
)

// ErrTooLarge means that a log has over 256 MiB, a line over 16 MiB, or over
// four million cells of CSV and tables.
var ErrTooLarge = errors.New("the log is too large")

var errLogTooLarge = fmt.Errorf("%w: the limit is %d MiB; give a part of it", ErrTooLarge, maxLogBytes>>20)

// A line is a line of the text, without quote marks, colours and outer space.
type line struct {
	text   string
	number int
	width  int  // in characters, with the quote marks: a mailer wraps by it
	margin int  // the bytes of quote marks and space before the text
	spaced bool // it ended in a space
	open   bool // no line end followed, so it may have been cut short
}

// spaceBefore reports whether a space stood where a line that began with first
// was broken, between l and next.
func (l line) spaceBefore(next, first line) bool { return l.spaced || next.margin > first.margin }

// lines gives a text a line at a time, and can look ahead.
type lines struct {
	rest  string
	ahead []line
	count int
}

func readText(r io.Reader) (string, error) {
	if file, ok := r.(fs.File); ok {
		if info, err := file.Stat(); err == nil && info.Size() > maxLogBytes {
			return "", errLogTooLarge
		}
	}
	var all strings.Builder
	limited := &io.LimitedReader{R: r, N: maxLogBytes + 1}
	if _, err := io.Copy(&all, transform.NewReader(limited, unicode.BOMOverride(transform.Nop))); err != nil {
		return "", fmt.Errorf("read the log: %w", err)
	}
	if limited.N == 0 {
		return "", errLogTooLarge
	}
	if !strings.Contains(all.String(), "\r") {
		return all.String(), nil
	}
	return strings.NewReplacer("\r\r\n", "\n", "\r\n", "\n", "\r", "\n").Replace(all.String()), nil
}

// peek returns the line that lies i after the next one. Past the end, its number is 0.
func (l *lines) peek(i int) line {
	for len(l.ahead) <= i {
		if l.rest == "" {
			return line{}
		}
		text, rest, ended := strings.Cut(l.rest, "\n")
		l.rest, l.count = rest, l.count+1
		l.ahead = append(l.ahead, line{number: l.count, open: !ended}.with(text))
	}
	return l.ahead[i]
}

var terminalCodes = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\a\x1b]*(?:\a|\x1b\\)|\([A-Z])`)
})

func (l line) with(text string) line {
	if strings.IndexByte(text, '\x1b') >= 0 {
		text = terminalCodes().ReplaceAllString(text, "")
	}
	// Files that were joined keep their byte order marks, and HTML mail has hard spaces.
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\ufeff", ""), "\u00a0", " ")
	l.width, l.spaced = utf8.RuneCountInString(text), strings.HasSuffix(text, " ")
	l.text = strings.TrimLeft(text, "> \t")
	l.text, l.margin = strings.TrimRight(l.text, " \x1a"), len(text)-len(l.text)
	if strings.HasPrefix(l.text, "`") { // Markdown's code
		l.text, l.open = strings.Trim(l.text, "`"), l.open && !strings.HasSuffix(l.text, "`")
	}
	return l
}
