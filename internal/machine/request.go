package machine

// This file decides how many workers there are and on which CPUs each may
// run. Deciding is a pure function of a request and a machine, so it can be shown
// for any machine; only [Claim] touches this one.

import (
	"fmt"
	"strconv"
	"strings"
)

// MaxWorkers is the most workers that a runtime may have.
const MaxWorkers = 4096

// Numbers of workers that depend on the machine.
const (
	PerCore = -1
	PerCPU  = -2
)

// A Request is what was asked for. The zero value asks for the defaults.
type Request struct {
	Threads      int // a number, PerCore, PerCPU or 0
	Bind, BindTo string
	Pools        []Pool

	Procs      int  // GOMAXPROCS, or 0 for another machine
	ProcsGiven bool // by the user, so a quota does not lower it
	Cooperate  bool // other processes are heeded and told
}

// ParseThreads parses N, cores or all.
func ParseThreads(content string) (int, error) {
	switch content {
	case "cores":
		return PerCore, nil
	case "all":
		return PerCPU, nil
	}
	n, err := strconv.Atoi(content)
	if err != nil {
		return 0, badThreads(quote(content))
	}
	return n, CheckThreads(n)
}

// CheckThreads returns an error if a runtime cannot have n workers.
func CheckThreads(n int) error {
	if n < 1 || n > MaxWorkers {
		return badThreads(strconv.Itoa(n))
	}
	return nil
}

func badThreads(value string) error {
	return fmt.Errorf("%s is not a valid number of workers; give a whole number from 1 to %d", value, MaxWorkers)
}

// A binding is a parsed --bind. It has one of its fields.
type binding struct {
	policy   string
	list     []int
	mappings []mapping
}

// CheckBind returns an error if text is a binding on no machine.
func CheckBind(text string) error {
	_, err := parseBind(text)
	return err
}

func parseBind(content string) (b binding, err error) {
	_, isPolicy := policies[content]
	switch {
	case isPolicy || content == "none":
		b.policy = content
	case strings.Contains(content, ":"):
		b.mappings, err = parseMappings(content)
	case content != "" && '0' <= content[0] && content[0] <= '9':
		b.list, err = ParseList(content)
	default:
		return b, fmt.Errorf("unknown binding %s; give auto, none, balanced, compact, scatter, numa-balanced, "+
			"a list of CPUs such as 0,2,4-7, or a mapping such as thread:0-3=core:0-3.pu:0", quote(content))
	}
	if err != nil {
		return b, fmt.Errorf("binding %s: %w", quote(content), err)
	}
	return b, nil
}

var units = map[string]Level{
	"hwthread": ByThread, "core": ByCore, "l3": ByL3, "numa": ByNode,
}

// CheckBindTo returns an error if workers cannot be bound to such a unit.
func CheckBindTo(unit string) error {
	if units[unit] == nil {
		return fmt.Errorf("unknown unit %s; give hwthread, core, l3 or numa", quote(unit))
	}
	return nil
}

// quote returns what a user has typed on one line, cut short if it is long.
func quote(typed string) string { return fmt.Sprintf("%.120q", typed) }
