package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/spindle/spindle/counters/explain"
	"github.com/spindle/spindle/internal/report/page"
	"github.com/spindle/spindle/internal/text"
)

// outputs says where findings go.
type outputs struct {
	json       bool
	html, save string
}

func (o *outputs) addFlags(command *cobra.Command) {
	flags := command.Flags()
	flags.BoolVar(&o.json, "json", false, "print the report and the counters as JSON, in place of the text")
	flags.StringVar(&o.html, "html", "", "also write the report to `FILE`, as one self-contained page")
	flags.StringVar(&o.save, "save", "", "also write what --json prints to `FILE`, which explain reads")
}

// write writes each output, even if another fails. Without a run it writes only
// the JSON, so that a failure replaces no earlier report.
func (o *outputs) write(stdout io.Writer, f *findings) error {
	if len(f.inputs) == 0 && !o.json {
		return nil
	}
	report := f.report()
	var errs []error
	// The files come first, since a closed pipe ends the process.
	if len(f.inputs) > 0 {
		errs = append(errs,
			writeFile(o.save, func(w io.Writer) error { return writeSaved(w, f, report) }),
			writeFile(o.html, func(w io.Writer) error {
				return page.Write(w, page.Content{Title: f.title(), Report: report, Inputs: f.inputs, Failures: f.failures})
			}))
	}
	if o.json {
		return errors.Join(append(errs, writeSaved(stdout, f, report))...)
	}
	_, err := io.WriteString(stdout, incomplete(f)+spread(report)+report.String())
	return errors.Join(append(errs, err)...)
}

func writeFile(path string, write func(io.Writer) error) error {
	if path == "" {
		return nil
	}
	var content bytes.Buffer
	if err := write(&content); err != nil {
		return err
	}
	return os.WriteFile(path, content.Bytes(), 0o666)
}

// title returns the command, or else the first few files.
func (f *findings) title() string {
	if len(f.command) > 0 {
		words := make([]string, len(f.command))
		for i, word := range f.command {
			if words[i] = word; word == "" || strings.ContainsAny(word, " \t\n\"'") {
				words[i] = strconv.Quote(word)
			}
		}
		return strings.Join(words, " ")
	}
	const shown = 4
	files := f.files
	if more := len(files) - shown; more > 0 {
		files = append(files[:shown:shown], fmt.Sprintf("and %d more", more))
	}
	return strings.Join(files, ", ")
}

func incomplete(f *findings) string {
	var content strings.Builder
	for _, failure := range f.failures {
		fmt.Fprintf(&content, "Incomplete: %s\n\n", text.Printable(failure))
	}
	return content.String()
}

// spread returns a table of how the repeats differ, if there are any.
func spread(report *explain.Report) string {
	var rows strings.Builder
	repeated := false
	for _, run := range report.Runs {
		repeated = repeated || run.Repeats > 1
		fmt.Fprintf(&rows, "%7d %10d %9s %11s %6s\n", run.Workers, run.Repeats, text.Duration(run.WallMin), text.Duration(run.WallMax), page.Spread(run))
	}
	if !repeated {
		return ""
	}
	heading := "workers"
	if report.Runs[0].OfProcess {
		heading = "   CPUs"
	}
	return heading + "    repeats   fastest     slowest spread\n" + rows.String() + "\n"
}
