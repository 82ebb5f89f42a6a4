package logs

import (
	"bufio"
	"bytes"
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

// lines reads a text a line at a time, and can look ahead.
type lines struct {
	scanner *bufio.Scanner
	limited *io.LimitedReader
	ahead   []line
	count   int
	ended   bool
}

func newLines(r io.Reader) (*lines, error) {
	if file, ok := r.(fs.File); ok {
		if info, err := file.Stat(); err == nil && info.Size() > maxLogBytes {
			return nil, errLogTooLarge
		}
	}
	l := &lines{limited: &io.LimitedReader{R: r, N: maxLogBytes + 1}}
	l.scanner = bufio.NewScanner(transform.NewReader(l.limited, unicode.BOMOverride(transform.Nop)))
	l.scanner.Buffer(nil, maxLineBytes)
	l.scanner.Split(splitAfterLineEnd())
	return l, nil
}

// splitAfterLineEnd ends a line at LF, at CRs and LF, or at a lone CR. It
// remembers how far it has searched, because a long line arrives in many pieces.
func splitAfterLineEnd() bufio.SplitFunc {
	searched := 0
	return func(data []byte, atEOF bool) (int, []byte, error) {
		for searched < len(data) && data[searched] != '\n' && data[searched] != '\r' {
			searched++
		}
		rest := data[searched:min(len(data), searched+len("\r\r\n"))]
		next := bytes.TrimLeft(rest, "\r")
		if len(data) == 0 || len(next) == 0 && len(rest) < len("\r\r\n") && !atEOF {
			return 0, nil, nil
		}
		end := min(searched+1, len(data))
		if len(next) > 0 && next[0] == '\n' {
			end += len(rest) - len(next)
		}
		searched = 0
		return end, data[:end], nil
	}
}

// peek returns the line that lies i after the next one.
func (l *lines) peek(i int) (line, bool) {
	for len(l.ahead) <= i {
		if l.ended = l.ended || !l.scanner.Scan(); l.ended {
			return line{}, false
		}
		l.count++
		l.ahead = append(l.ahead, cleanLine(l.scanner.Text(), l.count))
	}
	return l.ahead[i], true
}

func (l *lines) skip(n int) { l.ahead = l.ahead[n:] }

func (l *lines) err() error {
	switch err := l.scanner.Err(); {
	case l.limited.N == 0:
		return errLogTooLarge
	case errors.Is(err, bufio.ErrTooLong):
		return fmt.Errorf("%w: line %d is longer than %d MiB", ErrTooLarge, l.count+1, maxLineBytes>>20)
	case err != nil:
		return fmt.Errorf("read the log after line %d: %w", l.count, err)
	}
	return nil
}

var terminalCodes = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\x1b(?:\[[0-?]*[ -/]*[@-~]|\][^\a\x1b]*(?:\a|\x1b\\)|\([A-Z])`)
})

func cleanLine(raw string, number int) line {
	text := strings.TrimRight(raw, "\r\n")
	l := line{number: number, open: len(text) == len(raw)}
	if strings.IndexByte(text, '\x1b') >= 0 {
		text = terminalCodes().ReplaceAllString(text, "")
	}
	// Files that were joined keep their byte order marks, and HTML mail has hard spaces.
	text = strings.ReplaceAll(strings.ReplaceAll(text, "\ufeff", ""), "\u00a0", " ")
	l.width, l.spaced = utf8.RuneCountInString(text), strings.HasSuffix(text, " ")
	l.text = strings.TrimLeft(text, "> \t")
	l.text, l.margin = strings.TrimRight(l.text, " \x1a"), len(text)-len(l.text)
	return l
}
