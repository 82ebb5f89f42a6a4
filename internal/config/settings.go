// Package config turns what is asked of Spindle by flags, the environment, a TOML
// file and the program's options into one struct, [Settings]. It never exits.
//
// One row of table.go gives a setting its flag, its --hpx: alias, its SPINDLE_
// variable, its key in the file and its line in the manual. layers.go decides which
// of them wins, and describe.go tells the outcome.
package config

import (
	"fmt"
	"time"

	"github.com/spindle/spindle/internal/config/parts"
	"github.com/spindle/spindle/internal/machine"
	"github.com/spindle/spindle/internal/report"
)

// MaxWorkers is the most workers that a runtime may have.
const MaxWorkers = machine.MaxWorkers

// The special values of Settings.StuckAfter.
const (
	DefaultStuckAfter               = 10 * time.Second // what 0 stands for
	Never             time.Duration = -1
)

// Settings is what was asked for. The zero value asks for nothing.
type Settings struct {
	Threads          int           // a number, machine.PerCore or machine.PerCPU; 0 if not given
	Bind             string        // "" if not given
	BindTo           string        // likewise
	Idle             string        // likewise
	IdleSpin         time.Duration // 0 if not given
	AnnotateTasks    *bool         // nil if not given
	MeasureSpan      *bool         // likewise
	Timeline         string        // a file's path, or "" for none
	StuckAfter       time.Duration // 0 if not given, or Never
	Explain          bool
	PrintBind        bool
	ListCounters     bool
	ListCounterInfos bool
	Config           string // the file's path, or "" for none
	PrintConfig      bool
	OnlyPrintConfig  bool // and Main then exits
	Print            report.Plan
	Classes          []Class
	Pools            []Pool
	Values           parts.Values // of the rows of parts, and those from Add

	// origins says what gave each subject, or each key such as class.io.weight, its value.
	origins map[string][]origin
}

// Blame puts in front of err the flag, the variable or the line of the file that
// gave a setting its value, if one did. [GroupKey] names the setting of a pool or class.
func (s Settings) Blame(key string, err error) error {
	origins := s.origins[key]
	if err == nil || len(origins) == 0 || origins[0].layer == inCode {
		return err
	}
	return origins[0].blame(key, err)
}

// SetStuckAfter sets the time before a report of stuck tasks. 0 is never.
func (s *Settings) SetStuckAfter(d time.Duration) error {
	switch {
	case d == 0:
		d = Never
	case d < time.Millisecond:
		return fmt.Errorf("%v is too short; give 1ms or more, or 0 for never", d)
	}
	s.StuckAfter = d
	return nil
}
