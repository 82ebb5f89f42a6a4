package config

import (
	"errors"
	"flag"
	"fmt"
	"slices"
	"strings"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/text"
)

// Flags collects what a command line says.
type Flags struct {
	set   *flag.FlagSet
	given []assignment // in the order of the command line

	running func() bool // whether a runtime has started from these flags, and not yet closed; may be nil
}

// Register defines a flag and an --hpx: alias for each setting, except where
// the program has taken the name. A second call for one set returns the result
// of the first.
func Register(fs *flag.FlagSet) *Flags {
	f := &Flags{set: fs}
	for _, s := range table {
		aliasUsage := "HPX's spelling of --" + s.name
		if fs.Lookup(s.name) != nil { // the program's flag says something else
			aliasUsage = s.usage
		}
		for name, usage := range map[string]string{s.name: s.usage, aliasPrefix + s.name: aliasUsage} {
			if taken := fs.Lookup(name); taken == nil {
				fs.Var(&flagValue{flags: f, setting: s, name: name}, name, usage)
			} else if ours, ok := taken.Value.(*flagValue); ok {
				return ours.flags
			}
		}
	}
	return f
}

// Resolve checks the values, once the set has been parsed. Flags beat the
// environment, the file and the code, in that order. commandLine is that of the
// process: a parser such as pflag leaves no arguments in the set, so a counter's
// name that lacks its = shows only there.
func (f *Flags) Resolve(code Settings, commandLine []string) (Settings, error) {
	unresolved.Store(nil)
	bare := slices.IndexFunc(f.given, func(a assignment) bool {
		return a.setting.name == printCounters && a.value == "true"
	})
	if bare >= 0 {
		_, name := strayCounter(commandLine)
		if stray := slices.IndexFunc(f.set.Args(), looksLikeCounter); stray >= 0 {
			name = f.set.Arg(stray)
		}
		if name != "" {
			return Settings{}, missingEquals(f.given[bare].source, name)
		}
	}
	return resolve(code, f.given, false)
}

// strayCounter finds "--print-counters /threads/...", which would print the wrong
// counters, and under package flag hide the flags behind it.
func strayCounter(args []string) (flag, counter string) {
	for i := 0; i+1 < len(args) && args[i] != "--"; i++ {
		name, hasValue := flagName(args[i])
		if !hasValue && strings.TrimPrefix(name, aliasPrefix) == printCounters && looksLikeCounter(args[i+1]) {
			return name, args[i+1]
		}
	}
	return "", ""
}

func missingEquals(source, counter string) error {
	return fmt.Errorf("%s takes a counter name only after an =; write %s=%s", source, source, text.Quote(counter))
}

// looksLikeCounter reports whether arg is a counter's name, or a misspelt one,
// rather than the path of a file.
func looksLikeCounter(arg string) bool {
	if _, err := new(counters.Snapshot).Select(arg); !errors.Is(err, counters.ErrUnknown) {
		return true
	}
	objects := []string{"statistics", "arithmetics"}
	for _, t := range counters.Types() {
		object, _, _ := strings.Cut(t.Name[1:], "/")
		objects = append(objects, object)
	}
	return strings.Contains(arg, "{locality#") || slices.ContainsFunc(objects, func(object string) bool {
		return strings.HasPrefix(arg, "/"+object+"/") || strings.HasPrefix(arg, "/"+object+"{")
	})
}

// A flagValue records what is given for one flag. It checks no value, so that
// the messages are the same whichever package parses the command line.
type flagValue struct {
	flags   *Flags
	setting *setting
	name    string
	last    string
}

func (v *flagValue) Set(value string) error {
	v.last = value
	return v.flags.record(assignment{setting: v.setting, value: value, origin: origin{inFlags, "--" + v.name}})
}

func (v *flagValue) String() string { return v.last }

// IsBoolFlag tells packages flag and pflag that the value is optional.
func (v *flagValue) IsBoolFlag() bool { return v.setting.bare }

// Type names the value in pflag's usage.
func (v *flagValue) Type() string { return v.setting.valueType }
