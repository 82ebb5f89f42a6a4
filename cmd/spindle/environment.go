package main

import (
	"slices"
	"strings"
	"time"
)

// logEnvironment makes a program log these counters as JSON, whatever the user's variables
// or configuration file say about printing. With an interval of 0 it logs them only at its end.
func logEnvironment(inherited, patterns []string, interval time.Duration, destination string) []string {
	return append(without(inherited, "SPINDLE_PRINT_COUNTER", "SPINDLE_RESET_COUNTERS="),
		"SPINDLE_RESET_COUNTERS=0", "SPINDLE_PRINT_COUNTER_AT=shutdown", "SPINDLE_PRINT_COUNTERS_LOCALLY=0",
		"SPINDLE_PRINT_COUNTER="+strings.Join(patterns, "\n"),
		"SPINDLE_PRINT_COUNTER_FORMAT=json",
		"SPINDLE_PRINT_COUNTER_INTERVAL="+interval.String(),
		"SPINDLE_PRINT_COUNTER_DESTINATION="+destination)
}

// without drops the variables that begin with any of the prefixes.
func without(env []string, prefixes ...string) []string {
	return slices.DeleteFunc(env, func(variable string) bool {
		return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(variable, prefix) })
	})
}
