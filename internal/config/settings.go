// Package config reads what is asked of Spindle by flags, the environment, a TOML
// file and the program's options. It never exits and never reads os.Args.
//
// One table (table.go) gives each setting its flag, its --hpx: alias, its SPINDLE_
// variable and its key in the file. layers.go decides which of them wins, and
// describe.go tells the outcome.
package config

import (
	"time"

	"github.com/spindle/spindle/internal/config/parts"
	"github.com/spindle/spindle/internal/machine"
	"github.com/spindle/spindle/internal/report"
)

// MaxWorkers is the most workers that a runtime may have.
const MaxWorkers = machine.MaxWorkers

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
	Values           parts.Values // of the rows that Add and AddPart have made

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
