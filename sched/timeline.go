package sched

import "github.com/spindle/spindle/internal/report"

// saveTimeline writes the timeline, if one was asked for. It tells its error on
// standard error too.
func (rt *Runtime) saveTimeline() error {
	if rt.config.timeline == nil {
		return nil
	}
	rt.Snapshot() // records the time of the tasks that a signal has left running
	notes, err := rt.config.timeline.Save()
	for _, note := range notes {
		report.Tell("spindle: timeline: " + note)
	}
	if err != nil {
		report.Tell("spindle: " + err.Error())
	}
	return err
}
