package main

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/spindle/spindle/counters/explain"
	"github.com/spindle/spindle/counters/logs"
)

const wantedHitRate = 0.95

// A tally counts the answers for each planted cause.
type tally struct {
	counts  map[[2]string]int // by planted and named
	kinds   []string          // planted, in order of first appearance
	skipped []string

	runs, hits, healthy, accused int
}

func (t *tally) skip(reason string) {
	if !slices.Contains(t.skipped, reason) {
		t.skipped = append(t.skipped, reason)
	}
}

func (t *tally) judge(planted, name string, text []byte) error {
	log, err := logs.Read(bytes.NewReader(text))
	if err != nil {
		return err
	}
	var inputs []explain.Input
	for _, run := range log.Runs {
		inputs = append(inputs, explain.FromLog(name, run))
	}
	report := explain.Runs(inputs...)
	named := cmp.Or(string(report.Verdict.Cause), string(report.Verdict.Outcome))
	if report.Verdict.Outcome == explain.NoLossSeen {
		named = string(healthy)
	}
	if *verbose {
		fmt.Fprintf(os.Stderr, "== %s, planted: %s\n%s\n", name, planted, report)
	} else if named != planted {
		fmt.Fprintf(os.Stderr, "miss: %s: %s\n", name, report.Verdict.Summary)
	}
	t.add(planted, named)
	return nil
}

func (t *tally) add(planted, named string) {
	if t.counts == nil {
		t.counts = map[[2]string]int{}
	}
	if !slices.Contains(t.kinds, planted) {
		t.kinds = append(t.kinds, planted)
	}
	t.counts[[2]string{planted, named}]++
	t.runs++
	if named == planted {
		t.hits++
	}
	if planted == string(healthy) {
		t.healthy++
		if named != planted && named != string(explain.CannotDecide) {
			t.accused++
		}
	}
}

func (t *tally) rows() [][]string {
	var others []string
	for pair := range t.counts {
		if !slices.Contains(t.kinds, pair[1]) && !slices.Contains(others, pair[1]) {
			others = append(others, pair[1])
		}
	}
	slices.Sort(others)
	rows := [][]string{slices.Concat([]string{"planted / named"}, t.kinds, others)}
	for _, planted := range t.kinds {
		row := []string{planted}
		for _, named := range rows[0][1:] {
			cell := "."
			if n := t.counts[[2]string{planted, named}]; n > 0 {
				cell = fmt.Sprint(n)
			}
			row = append(row, cell)
		}
		rows = append(rows, row)
	}
	return rows
}

func (t *tally) table(markdown bool) string {
	var out strings.Builder
	if t.runs > 0 {
		out.WriteString(layout(t.rows(), markdown))
		fmt.Fprintf(&out, "\nThe first cause named was the planted one in %d of %d runs (%.1f%%). Healthy runs accused: %d of %d.\n",
			t.hits, t.runs, 100*float64(t.hits)/float64(t.runs), t.accused, t.healthy)
	}
	for _, reason := range t.skipped {
		fmt.Fprintln(&out, "Skipped:", reason)
	}
	return out.String()
}

func (t *tally) shortfall() error {
	switch {
	case t.runs == 0:
		return errors.New("no run was judged")
	case t.accused > 0:
		return errors.New("a healthy program was accused")
	case float64(t.hits) < wantedHitRate*float64(t.runs):
		return fmt.Errorf("the hit rate is under %.0f%%", 100*wantedHitRate)
	}
	return nil
}

func layout(rows [][]string, markdown bool) string {
	var out strings.Builder
	if markdown {
		for _, row := range slices.Insert(rows, 1, slices.Repeat([]string{"---"}, len(rows[0]))) {
			fmt.Fprintln(&out, "|", strings.Join(row, " | "), "|")
		}
		return out.String()
	}
	columns := tabwriter.NewWriter(&out, 0, 0, 2, ' ', 0)
	for _, row := range rows {
		fmt.Fprintln(columns, strings.Join(row, "\t"))
	}
	check(columns.Flush())
	return out.String()
}
