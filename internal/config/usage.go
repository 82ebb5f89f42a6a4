package config

import (
	"cmp"
	"flag"
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"
)

// printUsage prints the program's own usage without Spindle's flags, and then the
// common ones of those, or after -help=all every one.
func (f *Flags) printUsage(own func()) {
	out := f.set.Output()
	f.set.SetOutput(usageFilter{f, out})
	if own == nil {
		own = f.set.PrintDefaults
	}
	own()
	f.set.SetOutput(out)

	all := slices.ContainsFunc(f.args, func(arg string) bool {
		return slices.Contains([]string{"h=all", "help=all"}, strings.TrimLeft(arg, "-"))
	})
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	if all {
		fmt.Fprint(table, "\nSpindle's flags, each also accepted as --hpx:NAME, and as SPINDLE_NAME in the environment:\n")
	} else {
		fmt.Fprint(table, "\nSpindle's main flags (-help=all lists the rest):\n")
	}
	for _, k := range new(Settings).keys() {
		if !f.owns(k.name) {
			k.name = aliasPrefix + k.name
		}
		if spelling, meaning := k.synopsis(); all || k.common {
			fmt.Fprintf(table, "  %s\t%s\n", spelling, meaning)
		}
	}
	_ = table.Flush() // as in package flag
}

// A usageFilter drops the entries of Spindle's flags. PrintDefaults writes each
// entry in one call, and any other text passes.
type usageFilter struct {
	flags *Flags
	out   io.Writer
}

func (u usageFilter) Write(text []byte) (int, error) {
	entry, isEntry := strings.CutPrefix(string(text), "  -")
	if end := strings.IndexAny(entry, " \n"); isEntry && end > 0 && strings.Count(entry, "\n") == 2 && u.flags.owns(entry[:end]) {
		return len(text), nil
	}
	return u.out.Write(text)
}

func (k *key) help() string {
	var notes []string
	if !slices.Contains([]string{"", "false", "0", noFile}, k.usual) {
		notes = append(notes, "default "+k.usual)
	}
	if k.repeatable() && k.kind != Switch {
		notes = append(notes, "repeatable")
	}
	if notes == nil {
		return k.usage
	}
	return k.usage + " (" + strings.Join(notes, "; ") + ")"
}

func (k *key) synopsis() (spelling, meaning string) {
	value, meaning := flag.UnquoteUsage(&flag.Flag{Usage: k.help()})
	if k.kind == Switch {
		return "--" + k.name, meaning
	}
	return "--" + k.name + "=" + strings.ToUpper(cmp.Or(value, "value")), meaning
}

// Reference returns the manual's table of the settings that this program has.
func Reference() string {
	var table strings.Builder
	table.WriteString("| Flag | Meaning |\n|---|---|\n")
	for _, k := range new(Settings).keys() {
		spelling, meaning := k.synopsis()
		fmt.Fprintf(&table, "| `%s` | %s |\n", spelling, meaning)
	}
	return table.String()
}
