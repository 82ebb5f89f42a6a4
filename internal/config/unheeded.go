package config

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync/atomic"
)

// This file finds the settings that a user gives, and that would otherwise do nothing in silence.

var errTooLate = errors.New("the runtime has started without it; call Flags.Start after the flags are parsed")

// unresolved is the first flag that has been parsed since the last [Flags.Resolve], in any set.
var unresolved atomic.Pointer[string]

// asksForReport reports whether a setting's only purpose is output, and its name is
// unlikely to be one of the program's.
func asksForReport(name string) bool {
	return name == "explain" || strings.HasPrefix(name, "print-counter")
}

// Unheeded explains a flag or variable that does not reach work on the shared runtime.
// It returns "" if the user has given none.
func Unheeded() string {
	if flag := unresolved.Load(); flag != nil {
		return *flag + " does not apply to work that begins before Flags.Start has been called"
	}
	for _, name := range []string{"explain", printCounters, "print-counter"} {
		if !slices.Contains([]string{"", "0", "false"}, os.Getenv(variable(name))) {
			return variable(name) + " does not cover work on the shared runtime; use sched.Main, Flags.Start, or sched.New with sched.WithRuntime"
		}
	}
	return ""
}

// Stranded explains a flag in args that package flag has left among the arguments, since
// it follows one. It returns "" if there is none. The set must have been parsed.
func (f *Flags) Stranded(args []string) string {
	if end := slices.Index(args, "--"); end >= 0 {
		args = args[:end]
	}
	for _, word := range f.set.Args() {
		if name, _ := flagName(word); asksForReport(name) && f.owns(name) && slices.Contains(args, word) {
			return fmt.Sprintf("--%s follows an argument, so it is taken for one; put it first, or write --%s%s", name, aliasPrefix, name)
		}
	}
	return ""
}

// HoldWhile makes it an error to parse a new flag for as long as running returns true.
func (f *Flags) HoldWhile(running func() bool) { f.running = running }

// record notes one use of a flag.
func (f *Flags) record(a assignment) error {
	if f.running != nil && f.running() {
		if slices.Contains(f.given, a) { // the program parses its command line again
			return nil
		}
		return errTooLate
	}
	f.given = append(f.given, a)
	unresolved.CompareAndSwap(nil, &a.source)
	return nil
}
