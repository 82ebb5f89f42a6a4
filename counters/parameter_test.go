package counters_test

import (
	"encoding/csv"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/measure/reading"
)

const acquiredAt = "/locks{locality#0/total/total}/count/acquired@"

// locksNamed returns a snapshot in which the nth lock was acquired n times.
func locksNamed(names ...string) *counters.Snapshot {
	var p reading.Process
	for i, name := range names {
		p.Locks = append(p.Locks, reading.Lock{Name: name, Acquired: int64(i + 1)})
	}
	return snapshotOf(&p)
}

func TestLockNamesArePrintedAsText(t *testing.T) {
	for name, printed := range map[string]string{
		"a*b":          `a\*b`,
		"a,b":          `a\,b`,
		`C:\new`:       `C:\\new`,
		`say "hi"`:     `say \x22hi\x22`,
		"two\nlines":   `two\nlines`,
		"\x1b[31mred":  `\x1b[31mred`,
		"\u202edrow":   `\u202edrow`,
		"\u009b\x9b":   `\u009b\x9b`,
		"\ufffd":       "\ufffd",
		"\U000e0001":   `\U000e0001`,
		"":             `\e`,
		`\e`:           `\\e`,
		"cache.go:120": "cache.go:120",
	} {
		s := locksNamed(name)
		assert.Equal(t, []string{acquiredAt + printed}, names(selected(t, s, acquiredAt+"*")))
		assert.Equal(t, 1.0, value(t, s, acquiredAt+printed))
	}
}

func TestPlainLockNamesWorkAsTyped(t *testing.T) {
	typed := []string{"a b ", "db/users", "{x}", "me@host", "who?", "whom", "s[0]", "s0", "Größe", "a,b", `"q"`, `C:\dir\`, "#1"}
	s := locksNamed(typed...)
	for i, name := range typed {
		assert.Equal(t, float64(i+1), value(t, s, "/locks/count/acquired@"+name), name)
	}
}

func TestLongestPromisedLockNameIsAddressable(t *testing.T) {
	s := locksNamed(strings.Repeat("\x00", 16_000))
	assert.Equal(t, 1.0, value(t, s, selected(t, s, acquiredAt+"*")[0].Name))
}

func TestEveryPrintedLockNameLeadsBack(t *testing.T) {
	hazards := rapid.SampledFrom([]string{"*", ",", `\`, `"`, "'", "e", "x41", "n", "@", "}", "\n", "\xff", "\xe2\x80", "\u202e"})
	pieces := rapid.SliceOfN(rapid.OneOf(hazards, rapid.StringN(0, 3, -1)), 0, 5)
	lockName := rapid.Map(pieces, func(pieces []string) string { return strings.Join(pieces, "") })
	rapid.Check(t, func(t *rapid.T) {
		locks := rapid.SliceOfNDistinct(lockName, 1, 20, rapid.ID).Draw(t, "locks")
		s := locksNamed(locks...)
		samples, err := s.Select(acquiredAt + "*")
		require.NoError(t, err)
		require.Len(t, samples, len(locks))
		for i, sample := range samples {
			got, err := s.Value(sample.Name)
			require.NoError(t, err)
			require.Equal(t, float64(i+1), got)

			line := sample.String()
			require.True(t, utf8.ValidString(line))
			require.False(t, strings.ContainsFunc(line, func(r rune) bool { return !unicode.IsPrint(r) }), line)
			fields, err := csv.NewReader(strings.NewReader(line)).Read()
			require.NoError(t, err)
			require.Len(t, fields, 5)
			require.Equal(t, sample.Name, fields[0])
		}
	})
}
