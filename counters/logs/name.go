package logs

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"sync"

	"github.com/spindle/spindle/internal/text"
)

// nameText is a name in pieces: object{instance}counter and parameter, which
// keeps its @.
type nameText struct{ object, instance, counter, parameter string }

func cutName(name string) (n nameText) {
	rest := name
	if open := strings.IndexAny(name, "{@"); open >= 0 && name[open] == '{' {
		depth := 0
		for i := open; i < len(name) && n.object == ""; i++ {
			switch name[i] {
			case '{':
				depth++
			case '}':
				if depth--; depth == 0 {
					n.object, n.instance, rest = name[:open], name[open+1:i], name[i+1:]
				}
			}
		}
	}
	n.counter, _, _ = strings.Cut(rest, "@")
	n.parameter = rest[len(n.counter):]
	return n
}

// userObject has the program's own counters, whose types are almost any text.
const userObject = "/user"

// namePattern is the form of a name in a log. It need not name a counter that exists
// here, and HPX's manual shows names without their first slash. The alternatives are a
// user's counter, a statistic, and the others with and without braces.
const namePattern = `/?user\{[^{}]*\}/[^{},"\t]+? *|` +
	`(?:/?statistics\{/.*?\}|/?\w[\w.-]*\{[^{}\s]*\}|\B/[\w.-]+)(?:/[^\s{}#@,;"/]+)+(?:@[^"]*? *)?`

var wholeName = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^(?:` + namePattern + `)$`) })

func isName(text string) bool { return strings.HasPrefix(text, "/") && wholeName().MatchString(text) }

// nameStart returns where the first object{locality or /arithmetics/ in text
// begins, with the slash and the quote before it, or -1.
func nameStart(text string) int {
	at := len(text)
	for _, mark := range [...]string{"{locality", "{/", "/arithmetics/"} {
		if i := strings.Index(text[:at], mark); i > 0 || i == 0 && mark[0] == '/' {
			at = i
		}
	}
	if at == len(text) {
		return -1
	}
	before := text[:at]
	if text[at] == '{' {
		before = strings.TrimSuffix(strings.TrimRight(before, "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-."), "/")
	}
	return len(strings.TrimSuffix(before, `"`))
}

// A Name is a counter's name in parts, whichever way HPX or Spindle spells it.
type Name struct {
	Type      string // such as "/threads/time/cumulative"
	Locality  int
	Pool      string // "" if it names none
	Worker    int    // -1 if it is not one worker's
	External  bool   // it covers what happens off the workers
	Base      string // the name in the braces of a /statistics counter
	Parameter string // what follows @: a lock's or a task's own name, or a derived counter's arguments
	Named     bool   // there is an @; a lock's name may be empty
}

// IsTotal reports whether it covers a whole locality, or else a whole Pool.
func (n Name) IsTotal() bool { return n.Worker < 0 && !n.External && n.Base == "" }

// SplitName takes a name from a log apart. It checks only the form, so it also
// serves for counters that only HPX has. It refuses wildcards in the braces.
func SplitName(name string) (Name, error) {
	if !isName(name) {
		return Name{}, fmt.Errorf("%s is not of the form /object{instance}/counter@parameter", text.Quote(name))
	}
	content := cutName(name)
	n := Name{Type: content.object + content.counter, Worker: -1}
	n.Parameter, n.Named = strings.CutPrefix(content.parameter, "@")
	if strings.HasPrefix(content.instance, "/") {
		n.Base = content.instance
		return n, nil
	}
	if !strings.HasPrefix(n.Type, "/arithmetics/") {
		n.Parameter = text.Unescape(n.Parameter)
	}
	for part := range strings.SplitSeq(content.instance, "/") {
		var err error
		switch word, index, _ := strings.Cut(part, "#"); word {
		case "locality":
			n.Locality, err = strconv.Atoi(index)
		case "worker-thread":
			n.Worker, err = strconv.Atoi(index)
		case "pool":
			n.Pool = index
		case "external":
			n.External = true
		}
		if err != nil || strings.HasSuffix(part, "*") || n.Locality < 0 || strings.HasPrefix(part, "worker-thread#-") {
			return Name{}, fmt.Errorf("%s does not name one counter: see %s", text.Quote(name), text.Quote(part))
		}
	}
	return n, nil
}
