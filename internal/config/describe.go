package config

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/spindle/spindle/internal/config/tomlfile"
	"github.com/spindle/spindle/internal/text"
)

// commentColumn is where a line's comment starts, unless the value is too long.
const commentColumn = 44

// An Outcome is what the runtime has made of a setting.
type Outcome struct {
	Default string // the value that it has taken, if that depends on the machine
	Reason  string
}

// Describe returns each setting with its origin, as a file that loads back to the
// same settings. Defaults are comments, so that they go on following the machine.
// outcomes is keyed by a setting's name or by [GroupKey].
func (s Settings) Describe(outcomes map[string]Outcome) string {
	var out strings.Builder
	fmt.Fprintf(&out, "# Spindle's settings, and where each came from. This text loads with --config.\n%s = %s\n\n", versionKey, version)
	for _, row := range table {
		l := line{key: row.name, shape: row.shape, values: row.show(&s), usual: row.usual, origins: s.origins[row.subject()], Outcome: outcomes[row.name]}
		for i, value := range l.values {
			if anchored, err := row.anchor(value, "."); err == nil { // the text may be saved in any folder
				l.values[i] = anchored
			}
		}
		l.aside, l.secret = row.name == configFile || row.name == printConfig, row.secret
		// Of the rows of one subject, those that have a value speak for the rest.
		if l.values == nil && (row.partOf != "" || row.name == printCounters && s.Print.Wanted()) {
			l.origins = nil
		}
		out.WriteString(l.String())
		if row.explain == nil {
			continue
		}
		for _, v := range row.explain(s.Values) {
			verdict := "passed over"
			if v.Chosen {
				verdict = "chosen"
			}
			fmt.Fprintf(&out, "#   %s %s: %s: %s\n", row.name, v.Candidate, verdict, text.Printable(v.Reason))
		}
	}
	return out.String() + classes.describe(s, s.Classes, outcomes) + pools.describe(s, s.Pools, outcomes)
}

func (f family[G]) describe(s Settings, groups []G, outcomes map[string]Outcome) string {
	var out strings.Builder
	for i, name := range f.names(groups) {
		aside, mark := !utf8.ValidString(name), ""
		if aside {
			mark = "# "
		}
		fmt.Fprintf(&out, "\n%s[%s]\n", mark, tomlfile.Key(f.kind, name))
		for _, field := range f.fields {
			key := GroupKey(f.kind, name, field.name)
			l := line{key: field.name, shape: field.shape, values: field.show(&groups[i]), usual: field.usual, origins: s.origins[key], aside: aside}
			if l.Outcome = outcomes[key]; l.values == nil {
				l.Reason = cmp.Or(l.Reason, field.means)
			}
			out.WriteString(l.String())
		}
	}
	return out.String()
}

// A line is one setting as it is printed.
type line struct {
	key     string
	shape   shape
	values  []string // nil for the usual one
	usual   string
	origins []origin
	Outcome
	aside  bool // it is a comment even if it was given
	secret bool
}

func (l line) String() string {
	var sources []string
	for _, o := range l.origins {
		sources = append(sources, o.String())
	}
	switch {
	case l.values == nil && sources == nil:
		sources, l.aside, l.usual = []string{"default"}, true, cmp.Or(l.Default, l.usual)
	case sources == nil:
		sources = []string{origin{}.String()}
	}
	comment := strings.Join(sources, ", ")
	if l.Reason != "" {
		comment += ": " + l.Reason
	}
	content := l.key + " = " + l.value()
	switch {
	case l.secret && l.values != nil:
		content = "# " + l.key + " = (hidden)"
	case slices.ContainsFunc(l.values, func(value string) bool { return !utf8.ValidString(value) }):
		content, comment = "# "+content, comment+"; TOML cannot hold it, since it is not UTF-8"
	case l.aside:
		content = "# " + content
	}
	return fmt.Sprintf("%-*s # %s\n", commentColumn-1, content, text.Printable(comment))
}

func (l line) value() string {
	if l.values == nil && (l.usual != "" || l.shape != manyTexts) {
		l.values = []string{l.usual}
	}
	spelt := make([]string, len(l.values))
	for i, value := range l.values {
		if spelt[i] = value; !l.shape.literal(value) {
			spelt[i] = tomlfile.Quote(value)
		}
	}
	if len(spelt) == 1 {
		return spelt[0]
	}
	return "[" + strings.Join(spelt, ", ") + "]"
}
