package timeline

import (
	"bufio"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spindle/spindle/internal/text"
)

// opening is how every timeline begins, of any release.
const opening = `{"displayTimeUnit":"ns","traceEvents":[` + "\n" + `{"ph":"M","pid":1,"name":"process_name",`

// longestName bounds the file, which repeats a name in every slice.
const longestName = 200

var words = [kinds]struct{ category, title, argument string }{
	Task:         {"task", "tasks", "task_ns"},
	Scheduling:   {"scheduling", "scheduling", "scheduling_ns"},
	Spinning:     {"idle", "spinning", "spinning_ns"},
	Asleep:       {"idle", "asleep", "asleep_ns"},
	LockSpinning: {"lock", "spinning for lock", "lock_spinning_ns"},
	LockAsleep:   {"lock", "asleep for lock", "lock_asleep_ns"},
	Blocked:      {"blocked", "blocked", "blocked_ns"},
	Lent:         {"detached", "task goes on as a goroutine", "detached_ns"},
}

// An encoder writes Chrome's JSON trace events. out keeps the first error.
type encoder struct {
	out    *bufio.Writer
	origin int64
	thread int // from 1, for Perfetto takes 0 to be the kernel's idle task
	waits  int // so far; each needs an id

	merged, into int64
}

func (t *Timeline) write(to io.Writer) (notes []string, err error) {
	e := &encoder{out: bufio.NewWriterSize(to, 1<<16), origin: t.origin}
	e.printf(opening+`"args":{"name":%s}}`,
		quote(shown(filepath.Base(os.Args[0]))))
	var buffer []slice
	var coarsest int64
	for i, track := range t.workers {
		name := fmt.Sprint("worker ", i)
		e.thread = i + 1
		e.printf(",\n"+`{"ph":"M","pid":1,"tid":%d,"name":"thread_name","args":{"name":"%s"}}`, e.thread, name)
		var grain int64
		buffer, grain = track.copyTo(buffer)
		coarsest = max(coarsest, grain)
		for i := range buffer {
			e.slice(&buffer[i])
		}
	}

	notes = []string{}
	if e.merged > 0 {
		notes = append(notes, fmt.Sprintf("to bound memory, %d short slices were merged into %d of up to %v; "+
			"these keep the totals, but not each name, steal and lock wait", e.merged, e.into, time.Duration(coarsest)))
	}
	for _, note := range notes { // as events too, where a viewer shows them
		e.begin("i", "note", note, e.origin)
		e.printf(`,"s":"p"}`)
	}
	list := make([]string, len(notes))
	for i, note := range notes {
		list[i] = quote(note)
	}
	e.printf("\n"+`],"otherData":{"spindle":1,"merged_slices":%d,"notes":[%s]}}`+"\n", e.merged, strings.Join(list, ","))
	return notes, e.out.Flush()
}

func (e *encoder) slice(s *slice) {
	category, title := words[s.kind].category, s.title()
	if s.parts > 1 {
		category, title = "merged", "merged, most in "+words[slices.Index(s.times[:], slices.Max(s.times[:]))].title
		e.merged, e.into = e.merged+s.parts, e.into+1
	}
	e.begin("X", category, title, s.from)
	e.printf(`,"dur":%s,"args":{"finished":%d`, microseconds(s.to-s.from), s.finished)
	for kind, time := range s.times {
		if time != 0 {
			e.printf(`,"%s":%d`, words[kind].argument, time)
		}
	}
	if s.parts > 1 {
		longest := slice{kind: s.kind, name: s.name}
		e.printf(`,"slices":%d,"stolen":%d,"lock_waits":%d,"longest":%s,"longest_ns":%d}}`,
			s.parts, s.stolen, s.waits, quote(longest.title()), s.longest)
		return
	}
	e.printf("}}")
	if s.stolen > 0 {
		e.begin("i", "steal", "steal", s.to)
		e.printf(`,"s":"t","args":{"stolen":%d,"from":"worker %d"}}`, s.stolen, s.victim)
	}
	if s.waits > 0 { // a suspended task is on no worker, and many may wait at once
		e.waits++
		title := "suspended on lock " + shown(s.awaited)
		e.begin("b", "wait", title, s.awaitedFrom)
		e.printf(`,"id2":{"local":"%#x"}}`, e.waits)
		e.begin("e", "wait", title, s.to)
		e.printf(`,"id2":{"local":"%#x"}}`, e.waits)
	}
}

func (s *slice) title() string {
	switch {
	case s.kind == LockSpinning || s.kind == LockAsleep:
		return words[s.kind].title + " " + shown(s.name)
	case s.kind != Task:
		return words[s.kind].title
	case s.finished > 1 && s.name != "":
		return fmt.Sprintf("%s: %d tasks", shown(s.name), s.finished)
	case s.finished > 1:
		return fmt.Sprintf("%d tasks", s.finished)
	case s.name != "":
		return shown(s.name)
	}
	return "task"
}

// begin writes an event without its closing brace. Its time gains a tenth of a
// nanosecond, or a reader that truncates a float could see it overlap the slice before.
func (e *encoder) begin(phase, category, title string, at int64) {
	e.printf(",\n"+`{"ph":"%s","pid":1,"tid":%d,"cat":"%s","name":%s,"ts":%s1`,
		phase, e.thread, category, quote(title), microseconds(at-e.origin))
}

func (e *encoder) printf(format string, values ...any) { fmt.Fprintf(e.out, format, values...) }

func microseconds(nanos int64) string {
	nanos = max(nanos, 0)
	return fmt.Sprintf("%d.%03d", nanos/1000, nanos%1000)
}

// shown spells a name as the counters do.
func shown(name string) string {
	if len(name) > longestName {
		name = fmt.Sprintf("%.*s…", longestName/4, name)
	}
	return text.Escape(name)
}

// quote returns a JSON string that is safe inside HTML too. Go spells printable text as JSON does.
func quote(content string) string {
	return htmlEscaper.Replace(strconv.Quote(text.Printable(content)))
}

var htmlEscaper = strings.NewReplacer("<", `\u003c`, ">", `\u003e`, "&", `\u0026`)
