package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func workersOf(t *testing.T, text string) (workers []int) {
	t.Helper()
	for _, run := range decodeSaved(t, text).Report.Runs {
		workers = append(workers, run.Workers)
	}
	return workers
}

func TestDoublings(t *testing.T) {
	require.Equal(t, []int{1}, doublings(1))
	require.Equal(t, []int{1, 2, 4, 8}, doublings(8))
	require.Equal(t, []int{1, 2, 4, 6}, doublings(6))
}

func TestScaleInterleavesRepeatsAndMeasuresTheSpan(t *testing.T) {
	for _, program := range []string{"main", "new"} {
		page, temporary := filepath.Join(t.TempDir(), "page.html"), t.TempDir()
		i := invoke(t, scaleOf(t, []string{"-w=3,1", "-r=2", "--json", "--html", page}, program)...)
		i.Env = append(i.Env, "TMPDIR="+temporary, "SPINDLE_THREADS=7", "SPINDLE_PRINT_COUNTER_AT=noshutdown", "SPINDLE_MEASURE_SPAN=1")
		stdout, stderr := i.expect(t, 0)
		require.Regexp(t, `^\[1/5] 1 CPU, repeat 1: .*\n\[2/5] 3 CPUs, repeat 1: .*\n\[3/5] 1 CPU, repeat 2: .*\n.*\n\[5/5] 3 CPUs, work and span: .*\n\n$`, stderr)

		report := decodeSaved(t, stdout).Report
		require.Equal(t, []int{1, 3}, workersOf(t, stdout))
		require.Equal(t, 2, report.Runs[1].Repeats, "the run for the span is not timed")
		// A loaded machine can make the span mirror the workers, and the report then says that it is left out.
		require.Regexp(t, `id="span"|The span is left out`, contentOf(t, page))
		for _, part := range []string{"verdict", "speed-up", "time", "workers", "locks", "durations", "runs"} {
			require.Contains(t, contentOf(t, page), `id="`+part+`"`)
		}
		require.Contains(t, contentOf(t, page), "programs_test.go:")
		left, err := os.ReadDir(temporary)
		require.NoError(t, err)
		require.Empty(t, left)

		savedFile := fileWith(t, stdout)
		again, _ := invoke(t, "explain", "--json", savedFile).expect(t, 0)
		require.Equal(t, report, decodeSaved(t, again).Report)
		text, _ := invoke(t, "explain", savedFile).expect(t, 0)
		require.Contains(t, text, "spread")
		require.Regexp(t, `Critical path: .*<script>|The span is left out`, text)
		requireHarmless(t, text, contentOf(t, page))
	}
}

func TestScaleNoticesAProgramThatSetsItsWorkers(t *testing.T) {
	flags := []string{"-w=1,2", "-r=2", "--json", "--no-span"}
	for _, program := range [][]string{{"own-workers", "3"}, {"main", "--threads=3"}} {
		stdout, stderr := invoke(t, scaleOf(t, flags, program...)...).expect(t, statusFailed)
		require.Contains(t, stderr, "Asked for 1 worker, the program used 3")
		require.Contains(t, stderr, "sets its own number of workers")
		require.Equal(t, []int{3}, workersOf(t, stdout))
	}
	stdout, _ := invoke(t, scaleOf(t, flags, "own-workers", "{workers}")...).expect(t, 0)
	require.Equal(t, []int{1, 2}, workersOf(t, stdout))
}

func TestScaleTimesAProgramWithoutCounters(t *testing.T) {
	for _, program := range []string{"nothing", "par", "unclosed"} {
		stdout, _ := invoke(t, scaleOf(t, []string{"-w=1,2", "-r=1", "--json"}, program)...).expect(t, 0)
		document := decodeSaved(t, stdout)
		require.Len(t, document.Inputs, 2)
		require.Positive(t, document.Inputs[1].Process.Wall)
		require.NotEmpty(t, document.Inputs[1].Process.Program)
		require.Equal(t, []int{1, 2}, workersOf(t, stdout))
	}
}

func TestScaleSaysWhyCountersAreMissing(t *testing.T) {
	flags := []string{"-w=1", "-r=1"}
	_, stderr := invoke(t, scaleOf(t, flags, "main", "--print-counters", "--print-counter-destination=none")...).expect(t, 0)
	require.Contains(t, stderr, "Drop its --print-counter flags")
	_, stderr = invoke(t, scaleOf(t, flags, "main", "--print-counter=/runtime/uptime")...).expect(t, statusFailed)
	require.Contains(t, stderr, "too few counters")
}

func TestScaleOfAProgramThatCannotRun(t *testing.T) {
	for program, status := range map[string]int{
		"spindle-has-no-such-program": statusNotFound, filepath.Join(t.TempDir(), "absent"): statusNotFound, fileWith(t, "text"): statusNotExecutable,
	} {
		stdout, stderr := invoke(t, "scale", "--json", program).expect(t, status)
		require.Contains(t, stderr, "cannot run")
		require.Contains(t, decodeSaved(t, stdout).Failures[0], "cannot run")
	}
}

func TestScaleKeepsTheRunsBeforeAFailure(t *testing.T) {
	page, kept := filepath.Join(t.TempDir(), "page.html"), filepath.Join(t.TempDir(), "report.json")
	stdout, stderr := invoke(t, scaleOf(t, []string{"-w=1,2", "--html", page, "--save", kept}, "fails-on-two")...).expect(t, statusFailed)
	const failure = "the program failed (2 CPUs, repeat 1): exit status 3"
	require.Contains(t, stderr, failure)
	require.Contains(t, stderr, `  | out of cheese\x1b[2J`)
	require.Contains(t, stdout, "Incomplete: run 2 of 7: "+failure)
	require.Contains(t, stdout, "1 worker")
	require.Contains(t, contentOf(t, page), failure)
	require.Equal(t, []int{1}, workersOf(t, contentOf(t, kept)))
}

func TestScaleFeedsEachRunAndShowsItsOutput(t *testing.T) {
	stdout, stderr := invoke(t, scaleOf(t, []string{"-qw=1", "-r=2", "--json", "--show-output", "--input", fileWith(t, "hello\n")}, "echo")...).expect(t, 0)
	require.Equal(t, strings.Repeat("hello\n", 3), stderr)
	require.Equal(t, []int{1}, workersOf(t, stdout))
}

func TestScaleSaysWhichOfSeveralRuntimesItTakes(t *testing.T) {
	stdout, _ := invoke(t, scaleOf(t, []string{"-w=1", "-r=1", "--no-span", "--json"}, "two-runtimes")...).expect(t, 0)
	document := decodeSaved(t, stdout)
	require.Len(t, document.Inputs, 1)
	require.Contains(t, document.Remarks[0], "several runtimes")
}

func TestProgressRewritesOneLineOnATerminal(t *testing.T) {
	var screen strings.Builder
	trials := (&study{scaleOptions: scaleOptions{workers: []int{1, 2}, repeats: 1}, ownRuntime: true}).plan()
	p := newProgress(&screen, false, false)
	p.columns, p.trials = 40, trials
	for _, trial := range trials {
		p.begin(trial)
		p.end(trial, 1)
	}
	p.finish()
	require.NotContains(t, screen.String(), "\n")
	require.Contains(t, screen.String(), "] 3/3  2 CPUs")
	require.Regexp(t, `\r +\r$`, screen.String())
	for line := range strings.SplitSeq(screen.String(), "\r") {
		require.Less(t, len(line), p.columns, "a line that wraps cannot be rewritten")
	}
}
