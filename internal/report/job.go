package report

import (
	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/snapshot"
)

// A Job is the other localities, as a runtime's reports see them. No method waits
// for a locality without a bound.
type Job interface {
	// Serve begins to answer the other localities with the runtime's snapshots.
	Serve(own Source)
	// Sample returns the counters of all localities that answer promptly.
	Sample() *counters.Snapshot
	// Finish says that the runtime's work has ended. If the counters are wanted,
	// locality 0 waits for the others' last ones, and Sample gives those from then on.
	Finish(wanted bool)
}

// Gathered reports whether, in a job, the plan has locality 0 print for all.
func (p Plan) Gathered() bool { return p.Wanted() && !p.Locally && p.Destination != Nowhere }

// Within returns what a runtime prints, and from which source. It begins to serve
// the job, which is nil for a runtime that reports for itself alone.
func (p Plan) Within(job Job, own Source) (Plan, Source) {
	first := snapshot.Locality() == 0
	if job == nil {
		p.Locally = p.Locally || !first // the environment reaches every locality
		return p, own
	}
	switch job.Serve(own); {
	case p.Locally:
		return p, own
	case first:
		return p, job.Sample
	}
	return Plan{}, own
}
