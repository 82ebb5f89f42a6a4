package counters

import (
	"errors"
	"fmt"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/spindle/spindle/internal/measure/hist"
	"github.com/spindle/spindle/internal/measure/reading"
	"github.com/spindle/spindle/internal/measure/userstat"
	"github.com/spindle/spindle/internal/text"
)

// userPrefix begins the type of every user's counter. Any type with this prefix
// may appear later, so it is never refused; a typo anywhere else still is.
const userPrefix = "/user/"

const timerPercentile = "exact, to within 0.8%"

var userFamily = family{scope: scope{levels: wholeProcess.levels, limit: wholeProcess.limit}}

// userTypeName returns the type for a user's name: printable text in which no
// character has a meaning in the grammar.
func userTypeName(name string) string {
	out := []byte(userPrefix)
	for name != "" {
		r, size := utf8.DecodeRuneInString(name)
		if unicode.IsPrint(r) && r != utf8.RuneError && !strings.ContainsRune(`*?[]{}@,"\`, r) {
			out = append(out, name[:size]...)
		} else {
			for _, b := range []byte(name[:size]) {
				out = fmt.Appendf(out, `\x%02x`, b)
			}
		}
		name = name[size:]
	}
	return string(out)
}

// newUserKinds returns the rows that a user's counter adds to the catalog.
func newUserKinds(info *reading.UserInfo) []*kind {
	name, own := userTypeName(info.Name), userFamily
	own.user = info
	whole := func(c counter) int64 { return c.user().Whole }
	if info.Kind != reading.UserTimer {
		own.cumulative = info.Kind == reading.UserCount
		return []*kind{{family: own, name: name, unit: info.Unit, read: whole, accuracy: exact, meaning: info.Help}}
	}
	durations := func(c counter) hist.Counts { return c.user().Durations }
	count := func(c counter) int64 { return durations(c).Total() }
	row := func(f family, leaf, unit string, read formula, accuracy, meaning string) *kind {
		return &kind{family: f, name: name + leaf, unit: unit, read: read, accuracy: accuracy, meaning: strings.TrimSpace(info.Help + " " + meaning)}
	}
	return []*kind{
		row(own.summed(), "/count", unitCount, count, exact, "How many were recorded."),
		row(own.summed(), "/total", unitNanos, whole, exact, "Their sum."),
		row(own, "/average", unitNanos, mean(whole, count), exact, "Their mean; 0 if there is none."),
		row(own, "/p50", unitNanos, percentile(durations, 50), timerPercentile, "Their median."),
		row(own, "/p90", unitNanos, percentile(durations, 90), timerPercentile, "What 90% did not exceed."),
		row(own, "/p99", unitNanos, percentile(durations, 99), timerPercentile, "What 99% did not exceed."),
		row(own, "/p99.9", unitNanos, percentile(durations, 99.9), timerPercentile, "What 99.9% did not exceed."),
		row(own, "/max", unitNanos, longest(durations), "exact; within 0.8% over an interval that began after a longer one", "The longest."),
		row(own.carrying(durations), "/histogram", unitNanos, mean(whole, count), timerPercentile, "Their histogram."),
	}
}

func kindsOf(info *reading.UserInfo) []*kind {
	if kinds, local := info.Kinds.([]*kind); local {
		return kinds
	}
	return newUserKinds(info)
}

// userClaims returns the types that no other counter may have. A timer keeps its
// bare name too, which selects all of its types.
func userClaims(info *reading.UserInfo) []string {
	claims := []string{userTypeName(info.Name)}
	if info.Kind == reading.UserTimer {
		for _, k := range kindsOf(info) {
			claims = append(claims, k.name)
		}
	}
	return claims
}

// currentUserKinds returns the rows of the users' counters that exist now.
func currentUserKinds() (kinds []*kind) {
	for _, info := range userstat.Infos() {
		kinds = append(kinds, kindsOf(info)...)
	}
	return kinds
}

// matchUserKinds returns the users' types that a well-formed pattern matches.
// If there is none yet but may be later, it returns a stand-in without counters.
func matchUserKinds(users []reading.User, pattern string) (kinds []*kind) {
	isUsers, wild := strings.HasPrefix(pattern, userPrefix), strings.ContainsAny(pattern, "*?[")
	if !isUsers && !wild {
		return nil
	}
	glob := hideSlashes(strings.ReplaceAll(pattern, `\`, `\\`)) // a backslash is part of the type
	for i := range users {
		own := kindsOf(users[i].UserInfo)
		wholeTimer := len(own) > 1 && strings.TrimSuffix(own[0].name, "/count") == pattern
		for _, k := range own {
			matched := wholeTimer || k.name == pattern
			if wild {
				matched, _ = path.Match(glob, hideSlashes(k.name))
			}
			if matched && (k.histogram == nil || !wholeTimer && strings.HasSuffix(pattern, "histogram")) {
				kinds = append(kinds, k)
			}
		}
	}
	if len(kinds) == 0 && isUsers && pattern != userPrefix {
		return []*kind{{family: userFamily, name: pattern}}
	}
	return kinds
}

// awaited reports whether k stands in for a user's counter that does not exist.
func (k *kind) awaited() bool { return k.user == nil && strings.HasPrefix(k.name, userPrefix) }

func noSuchUser(users []reading.User, typed string) error {
	var names []string
	for i := range users {
		for _, k := range kindsOf(users[i].UserInfo) {
			names = append(names, k.name)
		}
	}
	if len(names) == 0 {
		return errors.New("the program has made no counter of that name, nor of any other name")
	}
	return errors.New("the program has made no counter of that name; the nearest is " + text.Nearest(typed, names))
}

func (c counter) user() *reading.User { return c.process.User(c.kind.user.Serial) }

// userFigure completes the sample of a user's counter, whose unit scales nothing.
func (c counter) userFigure(s Sample) Sample {
	if c.kind.histogram != nil {
		s.Histogram = newHistogram(c.user().Durations)
	}
	if level := c.user().Real; level != nil {
		s.Value = *level
		return s
	}
	return s.WithInt(c.kind.read(c))
}
