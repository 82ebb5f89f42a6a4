package engine

// This file lets one task run the stages of a pipeline, each under its own name.

// As returns the team with a variant of its label.
func (t Team) As(l *Label) Team {
	t.label = l
	return t
}

// RunAs calls f, and counts that as a task with another label of the same pool and class.
func (r *Runner) RunAs(l *Label, f func()) {
	defer r.nestAs(l)()
	defer r.annotate()()
	f()
}

// CountCalls counts n calls that the runner has made without RunAs as tasks with the label's name.
func (r *Runner) CountCalls(l *Label, n int64) {
	if w := r.Enter(); w != nil {
		w.account.CountCalls(l.name, n)
		r.Leave()
	} else {
		r.external.CountCalls(l.name, n)
	}
}

// Charge gives the runner's time since it was last booked to the label's name.
func (r *Runner) Charge(l *Label, now int64) {
	if w := r.Enter(); w != nil {
		w.account.Charge(l.name, now)
		r.Leave()
	} else {
		r.external.Charge(l.name)
	}
}
