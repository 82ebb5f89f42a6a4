package explain

import (
	"cmp"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/counters/logs"
)

// An Input is what is known of one run.
type Input struct {
	Source  string // what to call it, such as a file's name; it may be empty
	Samples []counters.Sample
	Process *Process // nil if there are only counters
}

// Patterns returns the counters that the rules read, as patterns that every
// snapshot accepts. A program that prints these can be explained in full.
func Patterns() []string {
	const total = "{locality#*/total/total}"
	return []string{
		"/threads" + total + "/time/*", "/threads" + total + "/count/*", "/threads/time/idle-tail",
		"/threads" + total + "/time/max@*", "/threads" + total + "/count/cumulative@*", "/threads" + total + "/time/cumulative@*",
		"/scheduler/count/workers", "/runtime/*", "/locks" + total + "/*@*", "/span/*", "/span/time/span@*",
		"/classes/time/held-back@*", "/classes/count/limit@*",
		"/network/*", "/parcels/count/nats/sent", "/data/count/nats/sent",
		"/waits" + total + "/time/wait@*", "/waits" + total + "/count/waited@*",
		"/threads{locality#*/pool#*/total}/time/cumulative", "/threads{locality#*/pool#*/total}/time/cumulative-overhead",
	}
}

// FromSnapshot returns the input for a snapshot of one runtime or of a job, or for
// the difference of two.
func FromSnapshot(s *counters.Snapshot) Input {
	var in Input
	for _, pattern := range Patterns() {
		samples, _ := s.Select(pattern) // the rules say which of the absent figures they miss
		in.Samples = append(in.Samples, samples...)
	}
	return in
}

// FromLog returns the input for one run of a log. It leaves out the figures
// that cover only the last interval of the run.
func FromLog(source string, run logs.Run) Input {
	in := Input{Source: source}
	figures, _ := run.Final()
	for _, figure := range figures {
		if !figure.Reset && figure.Array == nil {
			figure.Name = cmp.Or(figure.Name, nameOfLabel(figure.Label))
			in.Samples = append(in.Samples, figure.Sample)
		}
	}
	return in
}

// FromProcess is [FromSnapshot] for a runtime that is the whole program. It adds
// the time before the runtime started, from a snapshot of [counters.Read].
func FromProcess(runtime, process *counters.Snapshot) Input {
	in := FromSnapshot(runtime)
	samples, err := process.Select("/runtime/uptime", "/runtime/time/cpu-user", "/runtime/time/cpu-system", "/runtime/count/gomaxprocs")
	if err == nil && len(samples) == 4 {
		in.Process = &Process{Wall: samples[0].Value, CPU: (samples[1].Value + samples[2].Value) * nanosecond, CPUs: int(samples[3].Value)}
	}
	return in
}

// needsProcessRules reports whether the input says more than its counters do.
func (in Input) needsProcessRules() bool {
	return in.Process.valid() && (in.Process.Profile != nil || read(in, 0) == nil)
}
