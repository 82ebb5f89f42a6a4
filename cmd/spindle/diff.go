package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/spindle/spindle/cmd/spindle/internal/diff"
)

type diffOptions struct {
	failAbove      percentFlag
	json, markdown bool
}

func newDiffCommand() *cobra.Command {
	var o diffOptions
	command := &cobra.Command{
		Use:   "diff BEFORE AFTER",
		Short: "Compare two saved runs, and fail if the second is slower",
		Long: `Diff compares two reports of scale --save, or two logs of counters: the wall
time, the speed-up, and the causes, locks and task names that changed by more
than noise. - is standard input.

The status is 1 if --fail-above is passed, 2 for bad input, and otherwise 0.`,
		Example: `  spindle diff before.json after.json
  spindle diff --fail-above=10% --markdown main.json branch.json > comment.md`,
		Args: func(_ *cobra.Command, files []string) error {
			switch {
			case len(files) != 2:
				return errors.New("name two files: BEFORE and AFTER")
			case o.json && o.markdown:
				return errors.New("choose one of --json and --markdown")
			case files[0] == "-" && files[1] == "-":
				return errors.New("only one of the files can be standard input")
			}
			return nil
		},
		RunE: func(command *cobra.Command, files []string) error {
			comparison, err := compareFiles(command, files[0], files[1])
			if err != nil {
				return statusError{err, statusUsage}
			}
			if o.failAbove.given {
				comparison.Judge(o.failAbove.share)
			}
			if err := o.write(command.OutOrStdout(), comparison); err != nil {
				return statusError{err, statusUsage} // 1 means slower, and nothing else
			}
			if gate := comparison.Gate; gate != nil && gate.Failed {
				return fmt.Errorf("%s is slower than --fail-above=%s allows", comparison.After, &o.failAbove)
			}
			return nil
		},
	}
	command.Flags().Var(&o.failAbove, "fail-above", "exit with 1 if AFTER is slower by more than `PERCENT`, such as 10%, and by more than noise")
	command.Flags().BoolVar(&o.markdown, "markdown", false, "write Markdown, as for a pull request")
	command.Flags().BoolVar(&o.json, "json", false, "write JSON")
	return command
}

func compareFiles(command *cobra.Command, before, after string) (*diff.Comparison, error) {
	var sides [2]diff.Side
	var commands [2][]string
	for i, path := range []string{before, after} {
		r := fileReader{stdin: command.InOrStdin(), stderr: command.ErrOrStderr()}
		if err := r.read(path); err != nil {
			return nil, err
		}
		if len(r.failures) > 0 { // a program that crashed must not pass for a fast one
			return nil, fmt.Errorf("%s is of runs that failed: %s", path, r.failures[0])
		}
		sides[i], commands[i] = diff.Side{Name: path, Inputs: r.inputs}, r.command
	}
	comparison, err := diff.Compare(sides[0], sides[1])
	if err == nil && len(commands[0]) > 0 && len(commands[1]) > 0 && !slices.Equal(commands[0][1:], commands[1][1:]) {
		comparison.Notes = append(comparison.Notes, "The commands had different arguments, and are compared as if they solved the same problem.")
	}
	return comparison, err
}

func (o *diffOptions) write(to io.Writer, comparison *diff.Comparison) (err error) {
	switch {
	case o.json:
		err = json.NewEncoder(to).Encode(comparison)
	case o.markdown:
		_, err = io.WriteString(to, comparison.Markdown())
	default:
		_, err = io.WriteString(to, comparison.Text())
	}
	return err
}

// A percentFlag insists on the sign, since 0.1 might mean a tenth or a thousandth.
type percentFlag struct {
	share float64
	given bool
}

func (p *percentFlag) Set(value string) error {
	number, signed := strings.CutSuffix(value, "%")
	percent, err := strconv.ParseFloat(strings.TrimSpace(number), 64)
	if !signed || err != nil || !(percent >= 0) || math.IsInf(percent, 0) {
		return errors.New("give a percentage with its sign, such as 10%")
	}
	*p = percentFlag{percent / 100, true}
	return nil
}

func (p *percentFlag) String() string {
	if !p.given {
		return ""
	}
	return fmt.Sprintf("%.6g%%", 100*p.share)
}

func (*percentFlag) Type() string { return "percent" }
