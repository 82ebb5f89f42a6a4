package logs

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/spindle/spindle/internal/text"
)

// recordPattern is a line of the normal format, wherever in a text it stands. Each
// ~ is the separator, and each ' a quote that a spreadsheet may have added.
const recordPattern = `(?:"(` + namePattern + `)"|(` + namePattern + `))` +
	`~'(\d{1,9})(?:\.0+)?'` + // the sequence number
	`~'(` + numberPattern + `)'(?:~| *)'\[s\]'` + // before 2013, HPX wrote 37.43[s]
	`~'([-+]?(?:` + numberPattern + `(?::-?\d*)*|(?i:nan|inf)))'` +
	`(?:(?:~| *)'\[([^\]]*)\]')?(?:~counter_type::\w*)?`

const numberPattern = `\d+(?:\.\d*)?(?:[eE][-+]?\d*)?`

// recordPatterns has one for each separator. Beside the others, a comma is a decimal one.
var recordPatterns = sync.OnceValue(func() (patterns []*regexp.Regexp) {
	for _, separator := range separators {
		point := `[.,]`
		if separator == ',' {
			point = `\.`
		}
		fill := strings.NewReplacer("~", "(?: *"+string(separator)+")+ *", "'", `"?`, `\.`, point)
		patterns = append(patterns, regexp.MustCompile(fill.Replace(recordPattern)))
	}
	return patterns
})

// runsOn matches what follows a record that was cut short, or is none after all.
var runsOn = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:\w|[,;]+[^\s,;]|[,; ]*\[[^\]]*$)`) })

var errNoRecord = errors.New("it is not a whole line of the form name,sequence,time,[s],value; it may be cut short")

// A record is the first line of the normal format in a text, and what surrounds it.
type record struct {
	Figure
	before, after string
	err           error
}

func findRecord(content string) (r record) {
	var at []int
	for i := 0; at == nil; i++ {
		if i == len(separators) || !strings.Contains(content, "[s]") {
			return record{err: errNoRecord}
		}
		at = recordPatterns()[i].FindStringSubmatchIndex(content)
	}
	group := func(n int) string { return content[max(at[2*n], 0):max(at[2*n+1], 0)] }
	r.before, r.after = content[:at[0]], content[at[1]:]
	r.Name, r.Unit = "/"+strings.TrimPrefix(group(1)+group(2), "/"), group(6)
	r.Sequence, _ = strconv.Atoi(group(3))
	switch {
	case strings.HasSuffix(r.before, "}"): // the end of a name that has lost its beginning
		r.err = errNoRecord
	case r.Unit == "" && r.after != "" && (r.after[0] == '/' || runsOn().MatchString(r.after)):
		r.err = fmt.Errorf("%s follows the value, and is no [unit]; the line may be cut short", text.Quote(r.after))
	default:
		if r.Time, r.err = parseSeconds(group(4)); r.err == nil {
			r.err = r.setValue(group(5))
		}
	}
	return r
}

// holdsRecord tells a whole record from the second half of a wrapped one.
func holdsRecord(text string) bool {
	r := findRecord(text)
	return r.err == nil && nameStart(r.Name) == 0
}

func (p *parser) takeNormal(l line) int {
	if cells := splitRow(l.text, ','); len(cells) > 1 || cells != nil && p.csv != nil && p.csv.later {
		return 0 // its records are in the column "later"
	}
	r, used := p.joinRecord(l)
	if errors.Is(r.err, errNoRecord) {
		return 0
	}
	p.reportJoin(l, used)
	for i := range used {
		if p.widest = max(p.widest, p.peek(i).width); i < used-1 {
			p.wraps[p.peek(i).width] = true
		}
	}
	// A page that was given lines as prose shows them as one.
	for ; !errors.Is(r.err, errNoRecord); r = findRecord(r.after) {
		if nameStart(r.before) >= 0 {
			p.report(l.number, Skipped, "%s is a counter that is cut short; the one after it is read", text.Quote(r.before))
		}
		if r.Line = l.number; r.err != nil {
			p.report(l.number, Skipped, "%v", r.err)
			continue
		}
		if r.after == "" && r.Unit == "" && p.peek(used-1).open {
			p.doubtEnd(&r.Figure)
		}
		p.inHDR, p.table = false, nil
		p.addLine(p.keepFigure(r.Figure))
	}
	return used
}

// maxPieces is how many lines one record of the normal format may be wrapped into.
const maxPieces = 16

// joinRecord reads the record that begins in a line, which a mailer may have wrapped.
func (p *parser) joinRecord(first line) (r record, used int) {
	text, last := first.text, first
	r, used = findRecord(text), 1
	for i := 1; i < maxPieces && (r.err == nil || nameStart(first.text) >= 0); i++ {
		next := p.peek(i)
		if next.text == "" || r.err == nil && nameStart(next.text) >= 0 || holdsRecord(next.text) {
			break
		}
		if inOwnName(text) && last.spaceBefore(next, first) {
			text += " "
		}
		text += next.text
		if joined := findRecord(text); joined.err == nil && joined.after == "" && len(joined.before) < len(first.text) {
			// What continues a whole record without a mark may be the program's own output.
			if r.err == nil && r.after == "" && used == i && !strings.ContainsAny(next.text, "],") && !p.wrappedAt(last.width, i) {
				if r.Doubtful = last.width >= p.widest && joined.Value != r.Value; r.Doubtful {
					p.report(first.number, Doubtful, "line %d may be the end of this value, and is taken for other output", next.number)
				}
				break
			}
			r, used = joined, i+1
		} else if r.err == nil && !strings.ContainsAny(next.text, ",[") {
			break
		}
		last = next
	}
	return r, used
}

// inOwnName reports whether text ends within the name of a lock, a task or a
// user's counter. Elsewhere a record has no spaces.
func inOwnName(text string) bool {
	return (strings.Contains(text, "@") || strings.Contains(text, userObject+"{")) && !strings.Contains(text, "[s]")
}

// wrappedAt reports whether other records are broken at this width, earlier or
// in the next few lines.
func (p *parser) wrappedAt(width, from int) bool {
	for i := from; i < from+4*maxPieces && !p.wraps[width]; i++ {
		if l, next := p.peek(i), p.peek(i+1); l.width == width && nameStart(l.text) == 0 {
			if !holdsRecord(l.text) || !holdsRecord(next.text) && strings.HasSuffix(next.text, "]") {
				return true
			}
		}
	}
	return p.wraps[width]
}
