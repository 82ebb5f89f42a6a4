package main

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/spindle/spindle/counters/explain"
	"github.com/spindle/spindle/counters/logs"
	"github.com/spindle/spindle/internal/text"
)

const (
	maxFileSize   = 256 << 20 // as in package logs
	problemsShown = 20        // for each file
)

func newExplainCommand() *cobra.Command {
	var out outputs
	var allProblems bool
	command := &cobra.Command{
		Use:   "explain FILE...",
		Short: "Say from saved counters where the time went, and why",
		Long: `Explain reads counters that a Spindle or HPX program has printed, in any format,
or a report that scale has saved. Runs of one program on different numbers of
workers are compared, whether they share a file or not. - is standard input.`,
		Example: `  spindle explain run-1.txt run-2.txt run-8.txt
  ./program --print-counters | spindle explain --html report.html -`,
		Args: func(_ *cobra.Command, files []string) error {
			if len(files) == 0 {
				return errors.New("name a file of counters, or - for standard input")
			}
			return nil
		},
		RunE: func(command *cobra.Command, files []string) error {
			if err := out.check(files...); err != nil {
				return err
			}
			if err := out.checkNotOneOf(files); err != nil {
				return err
			}
			r := fileReader{stdin: command.InOrStdin(), stderr: command.ErrOrStderr(), allProblems: allProblems}
			var errs []error
			for _, path := range files {
				errs = append(errs, r.read(path))
			}
			return errors.Join(append(errs, out.write(command.OutOrStdout(), &r.findings))...)
		},
	}
	out.addFlags(command)
	command.Flags().BoolVar(&allProblems, "all-problems", false, fmt.Sprintf("list every line that was hard to read, not only %d of each file", problemsShown))
	return command
}

type fileReader struct {
	findings
	stdin       io.Reader
	stderr      io.Writer
	allProblems bool
}

func (r *fileReader) read(path string) error {
	name := text.Printable(path)
	if path == "-" {
		name = "standard input"
	}
	r.files = append(r.files, filepath.Base(name))
	text, err := r.load(path)
	switch {
	case err != nil:
	case len(bytes.TrimSpace(text)) == 0:
		err = errors.New("it is empty")
	case isSaved(text):
		err = r.addSaved(text)
	default:
		err = r.addLog(name, text)
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", name, withoutPath(err))
		r.failures = append(r.failures, err.Error())
	}
	return err
}

// load returns a file's text. It decodes UTF-16, which is what > writes in
// Windows PowerShell.
func (r *fileReader) load(path string) ([]byte, error) {
	source := r.stdin
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return nil, err
		}
		defer file.Close()
		source = file
	}
	text, err := io.ReadAll(io.LimitReader(source, maxFileSize+1))
	if err != nil {
		return nil, err
	}
	if len(text) > maxFileSize {
		return nil, fmt.Errorf("it has over %d MiB", maxFileSize>>20)
	}
	text, _, err = transform.Bytes(unicode.BOMOverride(transform.Nop), text)
	return text, err
}

func (r *fileReader) addLog(name string, text []byte) error {
	log, err := logs.Read(bytes.NewReader(text))
	if log != nil {
		r.showProblems(name, log.Problems)
	}
	if errors.Is(err, logs.ErrNoCounters) {
		return fmt.Errorf("%w; save what a program prints with --print-counters", err)
	}
	if err != nil {
		return err
	}
	for i, run := range log.Runs {
		source := name
		if len(log.Runs) > 1 {
			source = fmt.Sprintf("%s, run %d", name, i+1)
		}
		if _, resets := run.Final(); resets != logs.NotReset {
			r.remark("In %s, %s.", name, resets)
		}
		r.inputs = append(r.inputs, explain.FromLog(source, run))
	}
	return nil
}

// showProblems lists them as a compiler does. If they are many, those that may
// change the answer come before the lines that were repaired.
func (r *fileReader) showProblems(name string, problems []logs.Problem) {
	serious := 0
	for _, problem := range problems {
		if problem.Kind != logs.Repaired {
			serious++
		}
	}
	if serious > 0 {
		r.remark("%s has %s that had to be skipped or may be misread.", name, text.Count(serious, "line"))
	}
	shown, spare := 0, problemsShown-serious
	for _, problem := range problems {
		if problem.Kind == logs.Repaired {
			spare--
		}
		if r.allProblems || shown < problemsShown && (problem.Kind != logs.Repaired || spare >= 0) {
			say(r.stderr, "%s:%d: %s: %s", name, problem.Line, problem.Kind, problem.Message)
			shown++
		}
	}
	if shown < len(problems) {
		say(r.stderr, "%s: and %d more, which --all-problems lists", name, len(problems)-shown)
	}
}
