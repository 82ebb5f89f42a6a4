package config

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spindle/spindle/internal/text"
)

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
	fmt.Fprintf(&out, "# Spindle's settings, and where each came from. This text loads with --config.\nversion = %d\n\n", version)
	for _, k := range s.keys() {
		origins := s.origins[k.subject()]
		// Of the keys of one subject, those that have a value speak for the rest.
		if k.get() == nil && (k.partOf != "" || k.name == printCounters && s.Print.Wanted()) {
			origins = nil
		}
		out.WriteString(k.describe(origins, outcomes[k.name], k.name == configFile || k.name == printConfig))
		if k.explain == nil {
			continue
		}
		for _, v := range k.explain(s.Values) {
			verdict := map[bool]string{true: "chosen", false: "passed over"}[v.Chosen]
			fmt.Fprintf(&out, "#   %s %s: %s: %s\n", k.name, v.Candidate, verdict, text.Printable(v.Reason))
		}
	}
	for _, g := range s.groups() {
		header, inComment := "["+dotted(g.kind, g.name)+"]", !utf8.ValidString(g.name)
		if inComment {
			header = "# " + header
		}
		fmt.Fprintf(&out, "\n%s\n", header)
		for _, k := range g.keys {
			name := GroupKey(g.kind, g.name, k.name)
			out.WriteString(k.describe(s.origins[name], outcomes[name], inComment))
		}
	}
	return out.String()
}

// describe returns the key's line, which inComment keeps from being loaded.
func (k *key) describe(origins []origin, outcome Outcome, inComment bool) string {
	var sources, spelt []string
	for _, o := range origins {
		sources = append(sources, o.String())
	}
	values, usual, comment := k.get(), k.usual, cmp.Or(strings.Join(sources, ", "), origin{}.String())
	if values == nil && origins == nil {
		usual, comment, inComment = cmp.Or(outcome.Default, usual), "default", true
	}
	if values == nil && k.partOf == "" {
		values = []string{usual}
	}
	if outcome.Reason != "" {
		comment += ": " + outcome.Reason
	}
	if slices.ContainsFunc(values, func(value string) bool { return !utf8.ValidString(value) }) {
		comment, inComment = comment+"; TOML cannot hold it, since it is not UTF-8", true
	}
	for _, value := range values {
		if anchored, err := k.anchor(value, "."); err == nil { // the text may be saved in any folder
			value = anchored
		}
		spelt = append(spelt, k.spell(value))
	}
	line := k.name + " = [" + strings.Join(spelt, ", ") + "]"
	if len(spelt) == 1 {
		line = k.name + " = " + spelt[0]
	}
	if inComment {
		line = "# " + line
	}
	return fmt.Sprintf("%-43s # %s\n", line, text.Printable(comment))
}

// spell returns a value as a file has it.
func (k *key) spell(value string) string {
	n, _ := strconv.Atoi(value)
	if !k.takesOnlyText() && (value == strconv.Itoa(n) || value == "true" || value == "false") {
		return value
	}
	return quote(value)
}
