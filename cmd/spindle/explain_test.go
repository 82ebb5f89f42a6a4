package main

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/spindle/spindle/counters/explain"
	"github.com/spindle/spindle/internal/text"
)

// recorded returns the log of a run that does a second of work, all under one lock.
func recorded(workers int, lockName string) string {
	const wall = 1.0
	var log strings.Builder
	add := func(object, counter string, value float64) {
		fmt.Fprintf(&log, "/%s{locality#0/total/total}/%s,1,%f,[s],%.0f\n", object, counter, wall, value)
	}
	idle, at := (float64(workers)*wall-1)*1e9, "@"+text.Escape(lockName)
	add("threads", "count/cumulative", 1000)
	add("threads", "time/cumulative", 1e9)
	add("threads", "time/cumulative-overhead", idle)
	add("threads", "time/overhead/scheduling", 0)
	add("threads", "time/overhead/locks", idle)
	add("threads", "time/overhead/no-work", 0)
	add("locks", "time/idle-caused"+at, idle)
	add("locks", "time/wait"+at, idle)
	add("locks", "time/hold"+at, 1e9)
	return log.String() + "done\n"
}

func requireHarmless(t *testing.T, terminal, page string) {
	t.Helper()
	require.Contains(t, terminal, `<script>alert(1)</script>\x1b[2J\a\u202e`)
	require.Contains(t, page, `&lt;script&gt;alert(1)&lt;/script&gt;\x1b[2J\a\u202e`)
	require.NotContains(t, page, "<script")
	require.False(t, strings.ContainsAny(terminal+page, "\x1b\a\u202e"))
}

func TestExplainKeepsNamesAsText(t *testing.T) {
	page := filepath.Join(t.TempDir(), "page.html")
	i := invoke(t, "explain", "--html", page, fileWith(t, recorded(1, hostileName)), "-")
	i.Stdin = strings.NewReader(recorded(4, hostileName))
	stdout, stderr := i.expect(t, 0)
	require.Empty(t, stderr)
	requireHarmless(t, stdout, contentOf(t, page))
}

func TestExplainReportsBadFilesAndKeepsTheRest(t *testing.T) {
	good := fileWith(t, recorded(2, "queue"))
	for message, bad := range map[string]string{
		"it is empty":                 fileWith(t, " \n"),
		"found no counters":           fileWith(t, "Dear list,\nwhy is it slow?\n"),
		`absent\x1b`:                  filepath.Join(t.TempDir(), "absent\x1b"),
		"the saved report is damaged": fileWith(t, `{"spindle_report":1,"inputs":[`),
		"install a newer one":         fileWith(t, `{"spindle_report":2,"inputs":7}`),
		"holds no run":                fileWith(t, `{"spindle_report":1,"inputs":[]}`),
	} {
		earlier := fileWith(t, earlierPage)
		stdout, stderr := invoke(t, "explain", "--html", earlier, bad).expect(t, statusFailed)
		require.Empty(t, stdout)
		require.Contains(t, stderr, message)
		require.Equal(t, earlierPage, contentOf(t, earlier))

		stdout, _ = invoke(t, "explain", "--json", bad, good).expect(t, statusFailed)
		document := decodeSaved(t, stdout)
		require.Contains(t, document.Failures[0], message)
		require.Equal(t, explain.LockWait, document.Report.Verdict.Cause)
	}
}

func TestExplainShowsProblemsByLine(t *testing.T) {
	log := fileWith(t, recorded(2, "queue")+strings.Repeat("/threads{locality#0/total/total}/idle-rate,1,1.0,[s],invalid\n", problemsShown+5))
	stdout, stderr := invoke(t, "explain", log).expect(t, 0)
	require.Contains(t, stderr, log+":11: skipped: ")
	require.Contains(t, stderr, "and 5 more")
	require.Contains(t, stdout, "25 lines")
	_, stderr = invoke(t, "explain", "--all-problems", log).expect(t, 0)
	require.Equal(t, problemsShown+5, strings.Count(stderr, ": skipped: "))
}

func TestSavedReportsReadBackAsPeopleKeepThem(t *testing.T) {
	const kept = "testdata/report-v1.json"
	text := contentOf(t, kept)
	want, _ := invoke(t, "explain", kept).expect(t, 0)
	require.Contains(t, want, `the lock "histogram"`)

	var members map[string]any
	require.NoError(t, json.Unmarshal([]byte(text), &members))
	sorted, err := json.MarshalIndent(members, "", "  ")
	require.NoError(t, err)
	wide, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
	require.NoError(t, err)
	again, _ := invoke(t, "explain", "--json", kept).expect(t, 0)
	for name, variant := range map[string]string{
		"sorted": string(sorted), "UTF-16": wide, "BOM": "\ufeff" + text, "saved again": again,
		"with stderr": "[1/7] 1 worker\n" + text + "spindle: stopped\n",
	} {
		got, _ := invoke(t, "explain", fileWith(t, variant)).expect(t, 0)
		require.Equal(t, want, got, name)
	}
}

func TestExplainReachesTheConclusionsOnHPXsSlowdown(t *testing.T) {
	const dir = "../../../shared/data/hpx-logs/"
	if _, err := os.Stat(dir); err != nil {
		require.NotEqual(t, "true", os.Getenv("CI"), "CI needs %s", dir)
		t.Skip("needs", dir)
	}
	for _, files := range [][]string{{dir + "slowdown-as-mailed.txt"}, {dir + "slowdown-8.txt", dir + "slowdown-1.txt", dir + "slowdown-2.txt"}} {
		page, kept := filepath.Join(t.TempDir(), "page.html"), filepath.Join(t.TempDir(), "report.json")
		stdout, stderr := invoke(t, append([]string{"explain", "--html", page, "--save", kept}, files...)...).expect(t, 0)
		require.Equal(t, len(files) == 1, strings.Contains(stderr, ": repaired: "), stderr)

		report := decodeSaved(t, contentOf(t, kept)).Report
		require.Len(t, report.Runs, 3)
		for i, want := range []struct{ workers, wall, busy float64 }{{1, 2.015, 0.95}, {2, 1.815, 1.11}, {8, 4.597, 0.90}} {
			require.EqualValues(t, want.workers, report.Runs[i].Workers)
			require.InDelta(t, want.wall, report.Runs[i].Wall, 0.001)
			require.InDelta(t, want.busy, report.Runs[i].Busy, 0.01)
		}
		require.Equal(t, explain.CannotDecide, report.Verdict.Outcome)
		require.Contains(t, report.Verdict.Summary, "lock")
		require.Contains(t, stdout, report.Verdict.Summary)
		require.Contains(t, stdout, explain.Interference.Title())

		require.Contains(t, contentOf(t, page), "worker 7")
		require.NotContains(t, contentOf(t, page), `id="locks"`)
		again, _ := invoke(t, "explain", kept).expect(t, 0)
		require.Equal(t, stdout, again)
	}
}
