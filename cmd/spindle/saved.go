package main

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/counters/explain"
	"github.com/spindle/spindle/counters/logs"
)

// savedVersion rises only if an older reader would misread the document.
const savedVersion = 1

// saved is what --json prints. It holds the counters, so that a later release
// can explain them by its own rules. docs/explain.md specifies it.
type saved[Report any] struct {
	Version  int          `json:"spindle_report"`
	Command  []string     `json:"command,omitempty"`
	Failures []string     `json:"failures,omitempty"`
	Remarks  []string     `json:"remarks,omitempty"`
	Report   Report       `json:"report"`
	Inputs   []savedInput `json:"inputs"`
}

type savedInput struct {
	Source  string           `json:"source"`
	Log     logLine          `json:"log"`
	Process *explain.Process `json:"process,omitempty"`
}

// A logLine is a line of a log in JSON. It puts the version first again, where
// the log's reader wants it, after a tool has sorted the members.
type logLine struct {
	Version  json.RawMessage `json:"spindle"`
	Sequence json.RawMessage `json:"sequence,omitempty"`
	Time     json.RawMessage `json:"time,omitempty"`
	Counters json.RawMessage `json:"counters"`
}

func writeSaved(w io.Writer, f *findings, report *explain.Report) error {
	document := saved[*explain.Report]{savedVersion, f.command, printableLines(f.failures), printableLines(f.remarks), report, []savedInput{}}
	for _, in := range f.inputs {
		line, err := newLogLine(in.Samples)
		if err != nil {
			return err
		}
		document.Inputs = append(document.Inputs, savedInput{in.Source, line, in.Process})
	}
	return json.NewEncoder(w).Encode(document)
}

func newLogLine(samples []counters.Sample) (line logLine, err error) {
	// A line has one time, and HPX gives each counter its own. The rules go by the latest.
	samples = slices.DeleteFunc(slices.Clone(samples), func(s counters.Sample) bool { return s.Name == "" })
	var latest counters.Sample
	for _, sample := range samples {
		latest.Time = max(latest.Time, sample.Time)
	}
	for i := range samples {
		samples[i].Time, samples[i].Sequence = latest.Time, 1
	}
	var text bytes.Buffer
	if err := logs.NewWriter(&text, logs.JSON, logs.Options{}).Write(samples); err != nil {
		return line, err
	}
	return line, json.Unmarshal(text.Bytes(), &line)
}

func isSaved(text []byte) bool { return bytes.Contains(text, []byte(`"spindle_report"`)) }

// addSaved reads each document of text. It passes over the lines around them,
// such as the progress that 2>&1 puts there.
func (f *findings) addSaved(text []byte) error {
	opening := regexp.MustCompile(`(?m)^[ \t]*\{`)
	found, before := false, len(f.inputs)
	for at := opening.FindIndex(text); at != nil; at = opening.FindIndex(text) {
		text = text[at[0]:]
		decoder := json.NewDecoder(bytes.NewReader(text))
		var document saved[json.RawMessage]
		err := decoder.Decode(&document)
		switch {
		case document.Version > savedVersion:
			return fmt.Errorf("the report has version %d, and this spindle reads up to %d; install a newer one", document.Version, savedVersion)
		case err != nil:
			return fmt.Errorf("the saved report is damaged: %w", err)
		case document.Version < 1:
			return errors.New("it mixes a saved report with other JSON; give each a file of its own")
		}
		if err := f.addDocument(&document); err != nil {
			return err
		}
		found, text = true, text[decoder.InputOffset():]
	}
	switch {
	case !found:
		return errors.New("the saved report is damaged: no line begins with {")
	case len(f.inputs) == before:
		return errors.New("the saved report holds no run")
	}
	return nil
}

func (f *findings) addDocument(document *saved[json.RawMessage]) error {
	earlier := slices.Clone(f.inputs)
	for _, in := range document.Inputs {
		line, err := json.Marshal(in.Log)
		if err != nil {
			return err
		}
		log, err := logs.Read(bytes.NewReader(append(line, '\n')))
		switch {
		case log != nil && len(log.Problems) > 0:
			return fmt.Errorf("the saved run %q is damaged: %s", in.Source, log.Problems[0].Message)
		case errors.Is(err, logs.ErrNoCounters): // it came from a plain Go program, or a log without names
			f.inputs = append(f.inputs, explain.Input{Source: in.Source})
		case err != nil:
			return err
		default:
			f.inputs = append(f.inputs, explain.FromLog(in.Source, log.Runs[0]))
		}
		f.inputs[len(f.inputs)-1].Process = in.Process
	}
	otherCommand := f.command != nil && document.Command != nil && !slices.Equal(f.command, document.Command)
	if err := checkRepeats(earlier, f.inputs[len(earlier):], otherCommand); err != nil {
		f.inputs = earlier
		return err
	}
	if f.command == nil {
		f.command = document.Command
	} else if otherCommand {
		f.remark("The runs come from different commands, and are compared as if they solved the same problem.")
	}
	f.failures = append(f.failures, document.Failures...)
	for _, remark := range document.Remarks {
		f.remark("%s", remark)
	}
	return nil
}

// checkRepeats keeps the runs from before and after a change from passing for repeats.
func checkRepeats(earlier, later []explain.Input, otherCommand bool) error {
	widths := map[int]bool{}
	for _, run := range explain.Runs(earlier...).Runs {
		widths[run.Workers] = true
	}
	build := func(inputs []explain.Input) string {
		if last := len(inputs) - 1; last >= 0 && inputs[last].Process != nil {
			return inputs[last].Process.Program
		}
		return ""
	}
	switch before, after := build(earlier), build(later); {
	case before != "" && after != "" && before != after:
		return errors.New("it is of another build of the program than the report before it; compare the two with spindle diff")
	case otherCommand && slices.ContainsFunc(explain.Runs(later...).Runs, func(run explain.Run) bool { return widths[run.Workers] }):
		return errors.New("it is of another command than the report before it, and so no repeat; compare the two with spindle diff")
	}
	return nil
}
