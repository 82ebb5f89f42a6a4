// Package explain says why a program does not scale. It reads counters, those
// of HPX included, and knows nothing else of the program or of the scheduler.
//
//	explain.Runs(explain.FromSnapshot(rt.Snapshot())).WriteTo(os.Stderr)
//
// docs/explain.md states each rule, its thresholds and its limits.
package explain

// Reading order: report.go (the result), figures.go (what is read), split.go and
// cpu.go (where the time went), causes.go and verdict.go (the words), explain.go
// and bound.go (several runs). thresholds.go has every number.
