package measure

import "time"

// A Probe tells, by sampling, how a goroutine has spent its time. It is a goruntime.Probe
// outside tests.
type Probe interface {
	Sums() (running, blocked int64)
	HasParked() bool
	ForgetParks()
}

// spreadOver is the running time over which a sample of a block is spread. A sample stands for
// more time than a short task takes, so it says how much such tasks block, but not which.
const spreadOver = int64(4 * time.Millisecond)

// blocks finds the part of a worker's Running time in which its task was blocked.
// Account.mu guards it.
type blocks struct {
	probe Probe
	seen  int64 // of the probe's blocked time
}

// restart leaves out what was sampled between two tasks. The task's goroutine calls it.
func (b *blocks) restart() {
	_, b.seen = b.probe.Sums()
	b.probe.ForgetParks()
}

// within returns the blocked part of the time that has just elapsed. owed is what has been
// sampled of tasks of this name, and not yet booked.
func (b *blocks) within(elapsed int64, owed *int64) (blocked int64) {
	_, seen := b.probe.Sums()
	sampled := seen - b.seen
	if b.seen, *owed = seen, *owed+sampled; *owed == 0 {
		return 0
	}
	if sampled > 0 || b.probe.HasParked() {
		blocked = int64(float64(*owed) * float64(min(elapsed, spreadOver)) / float64(spreadOver))
	} else {
		blocked = max(*owed-spreadOver, 0) // a wait in the kernel leaves no mark on a task
	}
	blocked = min(blocked, elapsed)
	*owed -= blocked
	return blocked
}
