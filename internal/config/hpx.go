package config

import (
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spindle/spindle/internal/text"
)

const aliasPrefix = "hpx:"

// foreignFlags returns HPX's other flags, each with the reason why it has no meaning
// here. The reason is "" if it asks for what Spindle does anyway.
func foreignFlags() map[string]string {
	reasons := map[string]string{}
	for reason, names := range map[string]string{
		"": "use-process-mask ignore-batch-env run-hpx-main",
		"there is one scheduler, which steals work":       "queuing high-priority-threads numa-sensitive",
		"give --threads, and choose the CPUs with --bind": "cores affinity pu-offset pu-step",
		"give a TOML file with --config, or flags":        "ini app-config options-file",
		"--print-config shows the settings":               "dump-config dump-config-initial",
		"spindle run -n, mpirun or srun starts the localities of a program that calls cluster.Main, and there is no AGAS": "localities node nodes nodefile endnodes agas hpx console worker " +
			"connect run-agas-server run-agas-server-only expect-connecting-localities ifsuffix ifprefix iftransform force_ipv4 " +
			"list-symbolic-names list-component-types",
		"there is no debug log; --print-counters tells what the runtime did": "debug-hpx-log debug-agas-log debug-parcel-log " +
			"debug-timing-log debug-app-log debug-clp attach-debugger",
		"go version -m PROGRAM tells how it was built": "version info",
		"the program always runs":                      "exit",
	} {
		for name := range strings.FieldsSeq(names) {
			reasons[name] = reason
		}
	}
	return reasons
}

// Expand returns args with each --hpx: flag as one word that any parser takes: its
// name in full, and its value after an =. The other words stay as they are.
func (f *Flags) Expand(args []string) ([]string, error) {
	if flagName, name := strayCounter(args); name != "" && f.owns(flagName) {
		return nil, missingEquals("--"+flagName, name)
	}
	return expand(f.set, args, false)
}

func (f *Flags) owns(name string) bool {
	defined := f.set.Lookup(name)
	if defined == nil {
		return false
	}
	_, ours := defined.Value.(*flagValue)
	return ours
}

// expand is Expand. With hoist, it also moves the --hpx: flags in front of the
// first argument, where package flag stops and HPX does not.
func expand(fs *flag.FlagSet, args []string, hoist bool) ([]string, error) {
	var front, back []string
	for len(args) > 0 && args[0] != "--" {
		word := args[0]
		name, hasValue := flagName(word)
		to, length := &front, 1
		switch {
		case strings.HasPrefix(name, aliasPrefix):
			words, rest, err := expandAlias(fs, args)
			if err != nil {
				return nil, err
			}
			front, args = append(front, words...), rest
			continue
		case hoist && (name == "" || len(back) > 0):
			to = &back
		case !hasValue && needsValue(fs.Lookup(name)):
			length = min(2, len(args))
		}
		*to, args = append(*to, args[:length]...), args[length:]
	}
	return slices.Concat(front, back, args), nil
}

// expandAlias takes the --hpx: flag at the start of args.
func expandAlias(fs *flag.FlagSet, args []string) (words, rest []string, err error) {
	typed, hasValue := flagName(args[0])
	_, value, _ := strings.Cut(args[0], "=")
	name, err := completeAlias(fs, typed)
	if err != nil {
		return nil, nil, err
	}
	defined, rest := fs.Lookup(name), args[1:]
	if defined == nil {
		name = strings.TrimPrefix(name, aliasPrefix)
		if name == "help" {
			return []string{"--help"}, rest, nil
		}
		if reason := foreignFlags()[name]; reason != "" {
			return nil, nil, fmt.Errorf("HPX's --hpx:%s has no meaning in Spindle, so leave it out: %s", name, reason)
		}
		return nil, rest, nil
	}
	isListing := strings.HasPrefix(name, aliasPrefix+"list-")
	if !hasValue && len(rest) > 0 && (needsValue(defined) || isListing && isDetail(rest[0])) {
		value, hasValue, rest = rest[0], true, rest[1:]
	}
	switch {
	case hasValue:
		return []string{"--" + name + "=" + value}, rest, nil
	case needsValue(defined):
		return nil, nil, missingValue(name)
	}
	return []string{"--" + name}, rest, nil
}

// completeAlias returns the one flag whose name is typed, or begins with it.
func completeAlias(fs *flag.FlagSet, typed string) (string, error) {
	names := map[string]bool{aliasPrefix + "help": true}
	fs.VisitAll(func(f *flag.Flag) { names[f.Name] = true })
	for name := range foreignFlags() {
		names[aliasPrefix+name] = true
	}
	if names[typed] {
		return typed, nil
	}
	matches := slices.DeleteFunc(slices.Sorted(maps.Keys(names)), func(name string) bool { return !strings.HasPrefix(name, typed) })
	switch {
	case len(matches) == 1:
		return matches[0], nil
	case len(matches) == 0 || typed == aliasPrefix:
		return "", unknownFlag(fs, typed)
	}
	const shown = 4
	list := "--" + strings.Join(matches[:min(len(matches), shown)], ", --")
	if len(matches) > shown {
		list += fmt.Sprintf(" and %d more", len(matches)-shown)
	}
	return "", fmt.Errorf("flag %s is ambiguous: it begins %s", text.Quote("--"+typed), list)
}

// flagName returns the name of the flag that a word sets, or "" if it is no flag.
func flagName(word string) (name string, hasValue bool) {
	if !strings.HasPrefix(word, "-") {
		return "", false
	}
	name, _, hasValue = strings.Cut(strings.TrimPrefix(word[1:], "-"), "=")
	return name, hasValue
}

func needsValue(f *flag.Flag) bool {
	if f == nil {
		return false
	}
	optional, ok := f.Value.(interface{ IsBoolFlag() bool })
	return !ok || !optional.IsBoolFlag()
}
