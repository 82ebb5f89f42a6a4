package config

import (
	"errors"
	"flag"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/text"
)

// Flags collects what a command line says.
type Flags struct {
	set   *flag.FlagSet
	args  []string     // the command line, for -help=all
	given []assignment // in the order of the command line

	running func() bool // whether a runtime has started from these flags, and not yet closed; may be nil
}

// Register defines a flag and an --hpx: alias for each setting, except where
// the program has taken the name, and keeps them from swamping the set's usage.
// A second call for one set returns the result of the first.
func Register(fs *flag.FlagSet) *Flags {
	f := &Flags{set: fs, args: os.Args}
	for _, k := range new(Settings).keys() {
		aliasUsage := "HPX's spelling of --" + k.name
		if fs.Lookup(k.name) != nil { // the program's flag says something else
			aliasUsage = k.help()
		}
		for name, usage := range map[string]string{k.name: k.help(), aliasPrefix + k.name: aliasUsage} {
			if taken := fs.Lookup(name); taken == nil {
				fs.Var(&flagValue{flags: f, key: k.name, kind: k.kind, name: name}, name, usage)
			} else if ours, ok := taken.Value.(*flagValue); ok {
				return ours.flags
			}
		}
	}
	own := fs.Usage
	fs.Usage = func() { f.printUsage(own) }
	return f
}

// Resolve checks the values, once the set has been parsed. Flags beat the
// environment, the file and the code, in that order. commandLine is that of the
// process: a parser such as pflag leaves no arguments in the set, so a counter's
// name that lacks its = shows only there.
func (f *Flags) Resolve(code Settings, commandLine []string) (Settings, error) {
	unresolved.Store(nil)
	bare := slices.IndexFunc(f.given, func(a assignment) bool {
		return a.name == printCounters && a.value == "true"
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
	return resolve(code, f.given, f.set.Args(), false)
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
	flags *Flags
	key   string
	kind  Kind
	name  string // the key's, or its alias
	last  string
}

func (v *flagValue) Set(value string) error {
	v.last = value
	return v.flags.record(assignment{name: v.key, value: value, origin: origin{inFlags, "--" + v.name}})
}

func (v *flagValue) String() string { return v.last }

// IsBoolFlag tells packages flag and pflag that the value is optional.
func (v *flagValue) IsBoolFlag() bool { return v.kind == Switch }

// Type names the value in pflag's usage.
func (v *flagValue) Type() string {
	return [...]string{Text: "string", Switch: "bool", Number: "int", Duration: "duration", Path: "string"}[v.kind]
}
