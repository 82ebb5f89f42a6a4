package main

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/spindle/spindle/counters/explain"
	"github.com/spindle/spindle/counters/logs"
	"github.com/spindle/spindle/internal/report/blame"
	"github.com/spindle/spindle/internal/text"
)

const (
	maxFileSize   = 256 << 20 // as in package logs
	problemsShown = 20        // for each file
)

func newExplainCommand() *cobra.Command {
	var out outputs
	var allProblems bool
	var seconds int
	command := &cobra.Command{
		Use:   "explain FILE|URL...",
		Short: "Say from a trace, a service or saved counters where the time went, and why",
		Long: `Explain reads a Go execution trace, a report that scale has saved, or counters that
a Spindle or HPX program has printed, in any format. Given the URL of a service's
net/http/pprof, it records the service. Runs of one program on different numbers of
CPUs are compared, whether they share a file or not. - is standard input.`,
		Example: `  spindle explain trace.out
  spindle explain --seconds=10 http://localhost:6060
  spindle explain run-1.txt run-2.txt run-8.txt
  ./program --print-counters | spindle explain --html report.html -`,
		Args: func(_ *cobra.Command, files []string) error {
			if len(files) == 0 {
				return errors.New("name a file of counters, a trace, a URL, or - for standard input")
			}
			return nil
		},
		RunE: func(command *cobra.Command, files []string) error {
			if seconds < 1 || seconds > maxSeconds {
				return usageError("--seconds=%d: give a number from 1 to %d", seconds, maxSeconds)
			}
			if err := out.check(files...); err != nil {
				return err
			}
			if err := out.checkNotOneOf(files); err != nil {
				return err
			}
			r := fileReader{stdin: command.InOrStdin(), stderr: command.ErrOrStderr(), allProblems: allProblems, seconds: seconds}
			var errs []error
			for _, path := range files {
				errs = append(errs, r.read(path))
			}
			return errors.Join(append(errs, out.write(command.OutOrStdout(), &r.findings))...)
		},
	}
	out.addFlags(command)
	command.Flags().IntVar(&seconds, "seconds", 5, "record a service for `N` seconds")
	command.Flags().BoolVar(&allProblems, "all-problems", false, fmt.Sprintf("list every line that was hard to read, not only %d of each file", problemsShown))
	return command
}

type fileReader struct {
	findings
	stdin       io.Reader
	stderr      io.Writer
	allProblems bool
	seconds     int
}

func (r *fileReader) read(path string) (err error) {
	name := text.Printable(path)
	switch {
	case path == "-":
		name = "standard input"
		err = r.addStream(name, r.stdin, 0)
	case isURL(path):
		var root *url.URL
		if root, err = pprofRoot(path); err == nil {
			name, err = root.Redacted(), r.addService(root)
		}
	default:
		err = r.addFile(name, path)
	}
	if r.files = append(r.files, name); !isURL(path) {
		r.files[len(r.files)-1] = filepath.Base(name)
	}
	if err != nil {
		err = fmt.Errorf("%s: %w", name, withoutPath(err))
		r.failures = append(r.failures, err.Error())
	}
	return err
}

func (r *fileReader) addFile(name, path string) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	return r.addStream(name, file, info.Size())
}

func (r *fileReader) addStream(name string, stream io.Reader, size int64) error {
	source := bufio.NewReader(stream)
	if head, _ := source.Peek(blame.HeaderSize); blame.IsTrace(head) { // an error comes again below
		return r.addTrace(context.Background(), name, source, size, blame.Options{})
	}
	text, err := load(source)
	switch {
	case err != nil:
		return err
	case len(bytes.TrimSpace(text)) == 0:
		return errors.New("it is empty")
	case bytes.HasPrefix(text, []byte("\x1f\x8b")):
		return errors.New("it is compressed; unpack a trace or a log with gunzip. A profile of pprof does not show idle CPUs: record a trace")
	case isSaved(text):
		return r.addSaved(text)
	}
	return r.addLog(name, text)
}

// load returns a file's text. It decodes UTF-16, which is what > writes in
// Windows PowerShell.
func load(source io.Reader) ([]byte, error) {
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
