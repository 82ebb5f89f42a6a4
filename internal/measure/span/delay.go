package span

import "time"

// A Thread tells for how long, in all, it has been ready while the kernel ran another.
// Threads must be comparable.
type Thread interface{ Delay() int64 }

// worthAsking is the shortest time for which the kernel is asked, as that costs some microseconds.
const worthAsking = int64(250 * time.Microsecond)

// A delay finds the part of an interval in which its thread waited for a CPU. That is
// no work, and the span, being a maximum, would pick the strand that waited longest.
type delay struct {
	current func() Thread

	thread    Thread // of the last reading, or nil
	total, at int64  // what that said, and a time no later than it
}

// begin returns the time at which an interval starts.
func (d *delay) begin(clock func() int64) int64 {
	thread, now := d.current(), clock()
	if thread == nil || thread == d.thread && now-d.at < worthAsking {
		d.thread = thread
		return now
	}
	d.thread, d.total, d.at = thread, thread.Delay(), now
	return clock()
}

// within returns the delay that certainly fell in the interval that ends now.
func (d *delay) within(start, now int64) int64 {
	if d.thread == nil || now-start < worthAsking {
		return 0
	}
	before, unsure := d.total, start-d.at
	d.total, d.at = d.thread.Delay(), now
	return max(0, d.total-before-unsure)
}
