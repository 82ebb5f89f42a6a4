package main

import (
	"encoding/json"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// The test binary stands in for the program when a measurement starts a child.
func TestMain(m *testing.M) {
	if len(os.Args) > 1 && os.Args[1] == childCommand {
		main()
	}
	// A race build otherwise sleeps for a second as each child exits.
	if err := os.Setenv("GORACE", os.Getenv("GORACE")+" atexit_sleep_ms=0"); err != nil {
		panic(err)
	}
	m.Run()
}

const tiny = "-rounds 1 -depth 4 -fanout 3 -tasks 200 -locks-depth 3 -task-length 1us -held 50 " +
	"-uts-depth 3 -trickle-tasks 2 -gap 1ms -silence 1ms -mutex-pairs 100 " +
	"-class-work 1 -fib 9 -halves 2 -half-length 1ms -skynet-depth 2 -queens 6 -loop-items 1001 -matrix 131 -sort-items 5003 " +
	"-alloc-depth 2 -live 1 -trips 3 -rested-trips 2 -small-loop 7 -grains 1us -grain-work 20us " +
	"-remote-calls 20 -remote-applies 500 -remote-tasks 8 -remote-bytes 3000000 " +
	"-suspended 50 -sleepers 5 -sleep 1ms " +
	"-long-length 10us -long-depth 2 -counters-depth 3 -snapshot-locks 3 -crowds 5 -increments 100 -tuned tree "

func bench(flags string) (status int, stdout, stderr string) {
	var out, errOut strings.Builder
	status = run(strings.Fields(tiny+flags), &out, &errOut)
	return status, out.String(), errOut.String()
}

func TestEveryContenderFindsTheRightAnswers(t *testing.T) {
	for _, c := range contenders {
		t.Run(c.name, func(t *testing.T) {
			t.Parallel()
			if _, err := c.command(); err != nil && os.Getenv("CI") != "true" {
				t.Skipf("%s: %v", c.name, err)
			}
			status, stdout, stderr := bench("-json -contenders " + c.name)
			require.Zero(t, status, stderr)
			var report struct{ Cases []result }
			require.NoError(t, json.Unmarshal([]byte(stdout), &report))
			checked := 0
			for _, r := range report.Cases {
				for _, row := range r.Rows {
					if !row.satOut() {
						require.Equal(t, healthy, row.Status, "%s: %s", r.Name, row.Reason)
						assert.Equal(t, r.Want, row.Samples[0].Answer, r.Name)
						checked++
					}
				}
			}
			assert.Positive(t, checked)
		})
	}
}

func TestRowsWithoutFiguresSayWhy(t *testing.T) {
	t.Setenv("SPINDLE_BENCH_CACHE", t.TempDir())
	for flags, want := range map[string]string{
		"-workloads tree -contenders tbb":               "missing: not built from these sources; run bench/install-peers.sh",
		"-workloads trickle -contenders openmp":         "cannot run: takes no tasks from outside",
		"-workloads alloc -contenders rayon,tbb":        "rayon, tbb: left out: this measures Go's collector",
		"-workloads grain -contenders tbb":              "missing: not built",
		"-workloads tree -contenders pond -timeout 1ns": "failed: timed out after 1ns",
	} {
		status, stdout, stderr := bench(flags)
		assert.Zero(t, status, stderr)
		assert.Contains(t, stdout, want)
	}
}

func TestEveryPeerRunsAKindOrSaysWhyNot(t *testing.T) {
	cfg, err := parseFlags(strings.Fields(tiny), nil)
	require.NoError(t, err)
	for _, w := range workloads {
		for _, c := range w.cases(&cfg.sizes) {
			for _, name := range strings.Fields("goroutines errgroup conc ants pond rayon tbb taskflow openmp hpx") {
				assert.True(t, c.only != nil || findContender(name).enters(c.Job.Kind), "%s in %s", name, c.Name)
			}
		}
	}
}

func TestTargetsFlagRunsWhatTargetsRestOnAndNoMore(t *testing.T) {
	status, stdout, stderr := bench("-json -targets -rounds 2 -budget 1ns -workloads loop,sort")
	require.Zero(t, status, stderr)
	var report struct {
		Cases   []result
		Targets []verdict
	}
	require.NoError(t, json.Unmarshal([]byte(stdout), &report))
	ran := map[string][]string{}
	for _, r := range report.Cases {
		for _, row := range r.Rows {
			ran[r.Name] = slices.Compact(append(ran[r.Name], row.Contender))
			assert.Len(t, row.Samples, 2)
		}
	}
	assert.Equal(t, []string{spindleName, serialName, copiesName}, ran["sort/random"])
	assert.Equal(t, []string{spindleName}, ran["sort/pattern/organ-pipe"])
	for _, v := range report.Targets {
		assert.Equal(t, ran[v.Case] == nil, v.Outcome == notMeasured, "%s: %s", v.Case, v.Claim)
	}
}

func TestAPeersWrongAnswerFailsTheCommand(t *testing.T) {
	cfg, err := parseFlags(strings.Fields(tiny+"-contenders goroutines"), nil)
	require.NoError(t, err)
	r := plan("tree", treeCases(&cfg.sizes)[0], cfg)
	r.Want.Tasks++
	require.NoError(t, r.measure(t.Context(), cfg))
	assert.ErrorContains(t, firstFault([]*result{r}), "tree, goroutines, 1 worker: WRONG ANSWER")
}

func TestSlowRowsStopAtTheirLeastRounds(t *testing.T) {
	slow := row{Status: healthy, Samples: make([]sample, 2), leastRounds: 3, spent: time.Minute}
	assert.True(t, slow.wantsRound(time.Second))
	slow.leastRounds = 2
	assert.False(t, slow.wantsRound(time.Second))
	assert.True(t, slow.wantsRound(time.Hour))
}

func TestBadFlagsGetOneLine(t *testing.T) {
	for flags, want := range map[string]string{
		"-workers 1,0":     "-workers: want a whole number from 1",
		"-grains 1us,5":    "want a positive duration",
		"-held 101":        "from 0 to 100",
		"-timeout 5":       "want a positive duration",
		"-workloads trees": `no "trees" among tree, flat`,
		"-uts T2":          `no "T2" among T1, T3`,
		"-depth 64":        "-depth 64 with -fanout 3 makes more than",
		"-json -markdown":  "choose -json or -markdown",
		"tree":             `unexpected argument "tree"`,
	} {
		status, stdout, stderr := bench(flags)
		assert.Equal(t, 2, status, flags)
		assert.Empty(t, stdout, flags)
		assert.Contains(t, stderr, want)
		assert.Equal(t, 1, strings.Count(stderr, "\n"), stderr)
	}
}

func TestEveryTargetCoversACaseWhoseRowsItCanRead(t *testing.T) {
	cfg, err := parseFlags(strings.Fields(tiny+"-live 1,256"), nil)
	require.NoError(t, err)
	var cases []benchCase
	for _, w := range workloads {
		cases = append(cases, w.cases(&cfg.sizes)...)
	}
	for _, target := range targets {
		covered := slices.DeleteFunc(slices.Clone(cases), func(c benchCase) bool { return !target.covers(c.Name) })
		assert.NotEmpty(t, covered, target.cases)
		for _, c := range covered {
			for _, name := range target.figure.reads {
				who := findContender(name)
				assert.True(t, who != nil && c.admits(who) && who.implements(c.Job.Kind), "%s in %s", name, c.Name)
			}
		}
	}
}

func TestTenfoldJobsHaveAboutTenTimesTheWork(t *testing.T) {
	cfg, err := parseFlags(strings.Fields(tiny+"-queens 9"), nil)
	require.NoError(t, err)
	for pair := range slices.Chunk(tenfoldCases(&cfg.sizes), 2) {
		small, large := plan("tenfold", pair[0], cfg), plan("tenfold", pair[1], cfg)
		assert.Equal(t, small.Name, large.Base)
		assert.InDelta(t, 1, math.Log10(large.units()/small.units()), 0.4, large.Name)
	}
}
