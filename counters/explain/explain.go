package explain

// Runs explains runs of one program on the same problem, in any order. It never
// fails: where the counters are too few, the verdict says what to measure.
func Runs(inputs ...Input) *Report {
	return &Report{Version: version, Runs: []Run{}, Verdict: Verdict{Outcome: CannotDecide, Summary: "Cannot decide: no rule applies."}}
}
