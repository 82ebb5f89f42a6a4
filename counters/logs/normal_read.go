package logs

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spindle/spindle/internal/text"
)

// maxPieces is how many lines one record of the normal format may be wrapped into.
const maxPieces = 16

// normalState is the evidence of whether, and where, a text was wrapped.
type normalState struct {
	wraps    map[int]bool // the widths at which records were broken
	widest   int          // of the lines that held a record
	prefixed bool         // text before a name has been reported
}

var errNoRecord = errors.New("it is not a whole line of the form name,sequence,time,[s],value; it may be cut short")

// parseNormal reads name,sequence,time,[s],value[,[unit]][,counter_type::kind].
func parseNormal(content string) (f Figure, err error) {
	var fields []string
	at := -1
	if strings.Contains(content, "[s]") {
		for _, separator := range separators {
			if fields = splitFields(content, separator); len(fields) > 3 {
				if at = slices.Index(fields, "[s]"); at >= 3 {
					break
				}
			}
		}
	}
	if at < 3 || at+1 >= len(fields) {
		return f, errNoRecord
	}
	if f.Name = strings.Join(fields[:at-2], ","); !isName(f.Name) {
		return f, fmt.Errorf("%s is not a counter's name", text.Quote(f.Name))
	}
	if f.Sequence, err = strconv.Atoi(fields[at-2]); err != nil || f.Sequence < 0 {
		return f, fmt.Errorf("the sequence number %s is not a count", text.Quote(fields[at-2]))
	}
	if f.Time, err = parseSeconds(fields[at-1]); err != nil {
		return f, err
	}
	rest := fields[at+2:]
	if len(rest) > 0 && strings.HasPrefix(rest[0], "[") && strings.IndexByte(rest[0], ']') == len(rest[0])-1 {
		f.Unit, rest = rest[0][1:len(rest[0])-1], rest[1:]
	}
	for _, field := range rest {
		if field != "" && (!strings.HasPrefix(field, "counter_type::") || strings.ContainsAny(field, " /[")) {
			return f, fmt.Errorf("%s follows the value, and is no [unit]; the line may be cut short", text.Quote(field))
		}
	}
	return f, f.setValue(fields[at+1])
}

// beginsRecord tells a whole record from the second half of a wrapped one.
func beginsRecord(text string) bool {
	_, err := parseNormal(text)
	return err == nil && nameStart(text) == 0
}

func (p *parser) takeNormal(l line) int {
	f, used := p.joinRecord(l, l.text)
	// Other output may stand before the name: a time stamp, or an unfinished line.
	for from, tries := 0, 0; used == 0 && tries < 4; tries++ {
		at := nameStart(l.text[from:])
		if at < 0 {
			return 0
		}
		if at += from; at > 0 {
			if f, used = p.joinRecord(l, l.text[at:]); used > 0 {
				p.reportPrefix(l, l.text[:at])
			}
		}
		from = min(at+2, len(l.text))
	}
	if used == 0 {
		return 0
	}
	p.reportJoin(l, used)
	for i := range used {
		piece, _ := p.peek(i)
		if p.widest = max(p.widest, piece.width); i < used-1 {
			p.wraps[piece.width] = true
		} else if piece.open && !strings.HasSuffix(piece.text, "]") {
			p.doubtEnd(&f)
		}
	}
	f.Name, f.Unit = p.keep(f.Name), p.keep(f.Unit)
	p.inHDR, p.table = false, nil
	p.addLine(f)
	return used
}

func (p *parser) reportPrefix(l line, prefix string) {
	switch {
	case nameStart(prefix) >= 0:
		p.report(l.number, Skipped, "it begins with a counter that is cut short, %s; the one after it is read", text.Quote(prefix))
	case !p.prefixed:
		p.prefixed = true
		p.report(l.number, Repaired, "the text before the name, %s, is passed over, as is any on later lines", text.Quote(prefix))
	}
}

// joinRecord reads the record that begins with text, which ends the line first.
func (p *parser) joinRecord(first line, text string) (f Figure, used int) {
	if !strings.HasPrefix(strings.TrimPrefix(text, `"`), "/") {
		return f, 0
	}
	f, err := parseNormal(text)
	if err == nil {
		used = 1
	}
	doubtful := false
	for i, last := 1, first; i < maxPieces; i++ {
		next, _ := p.peek(i)
		if next.text == "" || nameStart(next.text) == 0 && (used > 0 || beginsRecord(next.text)) {
			break
		}
		longer := text + next.text
		if inOwnName(text) && last.spaceBefore(next, first) {
			longer = text + " " + next.text
		}
		joined, err := parseNormal(longer)
		if used > 0 && strings.Contains(text, "counter_type::") && !p.wraps[last.width] {
			break
		}
		if used == i && err == nil && !strings.Contains(next.text, "]") && !strings.Contains(longer, "counter_type::") {
			// Digits after a whole record are its end, or the program's own output.
			doubtful = last.width >= p.widest || p.wraps[last.width]
			if !p.wrappedAt(last.width, i) {
				if doubtful {
					p.report(first.number, Doubtful, "line %d may be the end of this value, and is taken for other output", next.number)
				}
				break
			}
			doubtful = false
		}
		if err == nil {
			f, used = joined, i+1
		} else if used > 0 && !strings.ContainsAny(next.text, ",[") {
			break
		}
		text, last = longer, next
	}
	f.Line, f.Doubtful = first.number, doubtful
	return f, used
}

// inOwnName reports whether text ends within the name of a lock, a task or a
// user's counter. Elsewhere a record has no spaces.
func inOwnName(text string) bool {
	if strings.HasPrefix(text, `"`) {
		return !strings.Contains(text[1:], `"`) && (strings.Contains(text, "@") || strings.Contains(text, userObject+"{"))
	}
	_, own, ok := strings.Cut(text, "@")
	if !ok {
		own, ok = strings.CutPrefix(text, userObject+"{")
	}
	return ok && !strings.Contains(strings.ReplaceAll(own, `\,`, ""), ",")
}

// wrappedAt reports whether other records are broken at this width, earlier or
// in the next few lines.
func (p *parser) wrappedAt(width, from int) bool {
	for i := from; i < from+4*maxPieces && !p.wraps[width]; i++ {
		if l, _ := p.peek(i); l.width == width && nameStart(l.text) == 0 {
			if next, _ := p.peek(i + 1); !beginsRecord(l.text) || !beginsRecord(next.text) && strings.HasSuffix(next.text, "]") {
				return true
			}
		}
	}
	return p.wraps[width]
}
