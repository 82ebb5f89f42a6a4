package config

import (
	"flag"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/counters/logs"
	"github.com/spindle/spindle/internal/machine"
	"github.com/spindle/spindle/internal/report"
)

func TestThePlanFollowsFlagsAndVariables(t *testing.T) {
	for _, tc := range []struct {
		name, value string
		want        report.Plan
	}{
		{"reset-counters", "true", report.Plan{ResetAll: true}},
		{"print-counter-interval", "100", report.Plan{Interval: 100 * time.Millisecond}},
		{"print-counter-interval", "1.5s", report.Plan{Interval: 1500 * time.Millisecond}},
		{"print-counter-interval", "0", report.Plan{}},
		{"print-counter-at", "startup", report.Plan{AtStartup: true}},
		{"print-counter-at", "startup,noshutdown", report.Plan{AtStartup: true, NoShutdown: true}},
		{"print-counter-at", "shutdown", report.Plan{}},
		{"print-counter-destination", "a=b.csv", report.Plan{Destination: "a=b.csv"}},
		{"print-counter-format", "csv-short", report.Plan{Format: logs.CSVShort}},
		{"no-csv-header", "1", report.Plan{NoHeader: true}},
		{"print-counter-types", "1", report.Plan{Types: true}},
		{"print-counters-locally", "1", report.Plan{Locally: true}},
	} {
		tc.want.Standard = true
		variable := variable(tc.name)
		for _, form := range [][2]string{
			{"", "--" + tc.name + "=" + tc.value}, {"", "--hpx:" + tc.name + "=" + tc.value}, {variable + "=" + tc.value, ""},
			{variable + "=junk", "--" + tc.name + "=" + tc.value},
		} {
			got, err := resolveLine(t, form[0], form[1]+" --print-counters")
			require.NoError(t, err, form)
			assert.Equal(t, tc.want, got.Print, form)
		}
	}
}

func TestPatternsHaveLabelsAndResets(t *testing.T) {
	for _, tc := range []struct {
		env, line string
		want      []counters.Request
	}{
		{"", "--print-counter=tasks,/a --print-counter-reset /b", []counters.Request{{Pattern: "/a", Label: "tasks"}, {Pattern: "/b", Reset: true}}},
		{"", "--print-counter=/add@/a,/b --print-counter=sum,/add@/a,/b", []counters.Request{{Pattern: "/add@/a,/b"}, {Pattern: "/add@/a,/b", Label: "sum"}}},
		{"SPINDLE_PRINT_COUNTER_RESET=/a", "", []counters.Request{{Pattern: "/a", Reset: true}}},
		{"SPINDLE_PRINT_COUNTER_RESET=/a", "--print-counter=/b", []counters.Request{{Pattern: "/b"}}},
	} {
		got, err := resolveLine(t, tc.env, tc.line)
		require.NoError(t, err)
		var requests []counters.Request
		for _, p := range got.Print.Patterns {
			requests = append(requests, p.Request)
		}
		assert.Equal(t, tc.want, requests, tc.line)
	}
}

func TestEachLineOfAVariableIsOneUse(t *testing.T) {
	setEnv(t, "SPINDLE_THREADS=all")
	t.Setenv("SPINDLE_PRINT_COUNTER", "/a@x y\r\n/b\n")
	got, err := FromEnv(Settings{})
	require.NoError(t, err)
	assert.Equal(t, []report.Pattern{pattern("/a@x y", "SPINDLE_PRINT_COUNTER"), pattern("/b", "SPINDLE_PRINT_COUNTER")}, got.Print.Patterns)
	assert.Equal(t, machine.PerCPU, got.Threads)
}

func TestBadWaysToPrintAreRefused(t *testing.T) {
	for line, want := range map[string]string{
		"--print-counter-interval=-5":                  `"-5" is not a valid interval`,
		"--print-counter-interval=-5s":                 "not a valid interval",
		"--print-counter-interval=0.5":                 "not a valid interval",
		"--print-counter-interval=10us":                "1ms or more",
		"--print-counter-interval=9223372036854775807": "not a valid interval",
		"--print-counter-at=start":                     "the nearest is startup",
		"--print-counter-format=cvs":                   "the nearest is csv",
		"--print-counter-destination=":                 "the destination is empty",
		"--hpx:print-counter-interval=10":              "--hpx:print-counter-interval: no counter was asked for",
		"--hpx:threads=core":                           "is not a valid number of workers",
	} {
		_, err := resolveLine(t, "", line)
		assert.ErrorContains(t, err, want, line)
	}
}

func TestAWayToPrintMayBeLeftOver(t *testing.T) {
	for _, form := range [][2]string{{"SPINDLE_PRINT_COUNTER_FORMAT=json", ""}, {"", "--print-counter-format=json --print-counters=0"}} {
		got, err := resolveLine(t, form[0], form[1])
		require.NoError(t, err)
		assert.False(t, got.Print.Wanted())
	}
}

func TestExpand(t *testing.T) {
	fs := newSet()
	fs.String("title", "", "")
	flags := Register(fs)
	for line, want := range map[string]string{
		"--hpx:thr 2 in":                           "--hpx:threads=2 in",
		"in -hpx:print-counter-i=5":                "in --hpx:print-counter-interval=5",
		"--hpx:print-counter /a --hpx:reset in":    "--hpx:print-counter=/a --hpx:reset-counters in",
		"--hpx:list-counters full":                 "--hpx:list-counters=full",
		"--hpx:list-counter-i in":                  "--hpx:list-counter-infos in",
		"--hpx:use-process-mask in":                "in",
		"--hpx:help":                               "--help",
		"--title --hpx:queuing -- --hpx:thr --x -": "--title --hpx:queuing -- --hpx:thr --x -",
	} {
		got, err := flags.Expand(strings.Fields(line))
		require.NoError(t, err, line)
		assert.Equal(t, want, strings.Join(got, " "))
	}
	for line, want := range map[string]string{
		"--hpx:print-counter-":                "is ambiguous: it begins --hpx:print-counter-at, ",
		"--hpx:queu=static":                   "HPX's --hpx:queuing has no meaning in Spindle",
		"--hpx:threads":                       "--hpx:threads needs a value",
		"--hpx:print-countr=/a":               "the nearest is --hpx:print-counter,",
		"--hpx:":                              "unknown flag",
		"--print-counters /threads/idle-rate": "only after an =",
	} {
		_, err := flags.Expand(strings.Fields(line))
		assert.ErrorContains(t, err, want, line)
	}
}

func TestOnlyHPXsFlagsMayFollowTheArguments(t *testing.T) {
	setEnv(t, "")
	fs := newSet()
	flags := Register(fs)
	require.NoError(t, Parse(fs, strings.Fields("--bind none in --hpx:threads 3 --print-bind out -- --hpx:threads=4")))
	got, err := values(flags.Resolve(Settings{}, nil))
	require.NoError(t, err)
	assert.Equal(t, Settings{Threads: 3, Bind: "none"}, got)
	assert.Equal(t, strings.Fields("in --print-bind out -- --hpx:threads=4"), fs.Args())
}

// pflag sets the values one by one, and leaves the set no arguments.
func TestAMissingEqualsIsCaughtUnderAnotherParser(t *testing.T) {
	setEnv(t, "")
	fs := newSet()
	flags := Register(fs)
	require.NoError(t, fs.Set("print-counters", "true"))
	_, err := flags.Resolve(Settings{}, strings.Fields("program run --print-counters /threads/idle-rate"))
	require.ErrorContains(t, err, "only after an =")
	_, err = flags.Resolve(Settings{}, strings.Fields("program run --print-counters /tmp/input --print-counter /threads/idle-rate"))
	require.NoError(t, err)
}

func TestALineWithoutHPXsFlagsParsesAsUnderPackageFlag(t *testing.T) {
	word := rapid.SampledFrom([]string{"--threads", "--threads=2", "-bind", "--print-bind", "--", "-", "", "2", "in", "--other", "-=", "---x"})
	rapid.Check(t, func(t *rapid.T) {
		args := rapid.SliceOfN(word, 0, 6).Draw(t, "args")
		ours, plain := newSet(), newSet()
		got, want := Register(ours), Register(plain)
		err := Parse(ours, slices.Clone(args))
		require.Equal(t, parseQuietly(plain, args) == nil, err == nil)
		require.NotErrorIs(t, err, flag.ErrHelp)
		require.Len(t, got.given, len(want.given))
		require.True(t, slices.Equal(plain.Args(), ours.Args()))
	})
}
