package main

import (
	"fmt"
	"slices"

	"github.com/spindle/spindle/counters/explain"
)

// findings is what explain or scale has gathered.
type findings struct {
	command  []string // that scale ran
	files    []string // that explain read, without their directories
	inputs   []explain.Input
	failures []string // why there are fewer runs than were asked for
	remarks  []string // about how the runs were made or read
}

// report explains the runs, with the remarks among its notes.
func (f *findings) report() *explain.Report {
	report := explain.Runs(f.inputs...)
	report.Notes = append(report.Notes, printableLines(f.remarks)...)
	return report
}

// remark adds a remark, and reports whether it is new.
func (f *findings) remark(format string, args ...any) bool {
	remark := fmt.Sprintf(format, args...)
	if slices.Contains(f.remarks, remark) {
		return false
	}
	f.remarks = append(f.remarks, remark)
	return true
}
