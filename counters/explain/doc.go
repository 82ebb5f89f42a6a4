// Package explain says why a program does not scale. It reads counters, those
// of HPX included, and what the spindle command has found in execution traces.
//
//	explain.Runs(explain.FromSnapshot(rt.Snapshot())).WriteTo(os.Stderr)
//
// docs/explain.md states each rule, its thresholds and its limits.
package explain

// Reading order: report.go (the result), figures.go (what is read), split.go and
// cpu.go (where the time went), causes.go and verdict.go (the words), explain.go
// and bound.go (several runs). The process_ files do the same for a whole
// process and its trace. thresholds.go has every number.
