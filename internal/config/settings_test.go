package config

import (
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/machine"
	"github.com/spindle/spindle/internal/report"
)

// setEnv replaces the SPINDLE_ variables by the NAME=VALUE words of env.
func setEnv(t *testing.T, env string) {
	t.Helper()
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "SPINDLE_") {
			t.Setenv(name, "")
		}
	}
	for entry := range strings.FieldsSeq(env) {
		name, value, _ := strings.Cut(entry, "=")
		t.Setenv(name, value)
	}
}

func newSet() *flag.FlagSet { return flag.NewFlagSet("program", flag.PanicOnError) }

func resolveLine(t *testing.T, env, line string) (Settings, error) {
	t.Helper()
	setEnv(t, env)
	fs := newSet()
	flags := Register(fs)
	require.NoError(t, Parse(fs, strings.Fields(line)))
	return values(flags.Resolve(Settings{}, nil))
}

// values drops the origins, so that settings can be compared.
func values(s Settings, err error) (Settings, error) {
	s.origins = nil
	return s, err
}

func pattern(text, source string) report.Pattern {
	return report.Pattern{Request: counters.Request{Pattern: text}, Source: source}
}

func TestResolve(t *testing.T) {
	standard := Settings{Print: report.Plan{Standard: true}}
	patterns := func(patterns ...report.Pattern) Settings { return Settings{Print: report.Plan{Patterns: patterns}} }
	for _, tc := range []struct {
		env, line string
		want      Settings
	}{
		{"", "", Settings{}},
		{"SPINDLE_THREADS= SPINDLE_PRINT_COUNTER=", "", Settings{}},
		{"", "--threads 4096 -bind=none --print-bind", Settings{Threads: 4096, Bind: "none", PrintBind: true}},
		{"SPINDLE_BIND_TO=l3", "--threads=cores --bind=t:0-1=c:0-1", Settings{Threads: machine.PerCore, Bind: "t:0-1=c:0-1", BindTo: "l3"}},
		{"", "--threads=1 --hpx:threads=2", Settings{Threads: 2}},
		{"", "--hpx:list-counters=full --list-counter-infos=minimal", Settings{ListCounters: true, ListCounterInfos: true}},
		{"SPINDLE_THREADS=3 SPINDLE_BIND=auto SPINDLE_LIST_COUNTER_INFOS=1", "", Settings{Threads: 3, Bind: "auto", ListCounterInfos: true}},
		{"SPINDLE_THREADS=junk SPINDLE_BIND=none SPINDLE_PRINT_BIND=1", "--threads=2 --print-bind=false", Settings{Threads: 2, Bind: "none"}},
		{"", "--print-counters", standard},
		{"", "--print-counters /tmp/x /threads.txt /users/x out", standard},
		{"", "--print-counters=1 /threads/idle-rate", standard},
		{"SPINDLE_PRINT_COUNTERS=1", "/threads/idle-rate", standard},
		{"SPINDLE_PRINT_COUNTER=/a", "--print-counters", standard},
		{"SPINDLE_PRINT_COUNTERS=1", "--print-counters=0", Settings{}},
		{"", "--print-counters --print-counter=/a --print-counters=false", Settings{}},
		{"SPINDLE_PRINT_COUNTERS=/a,b", "", patterns(pattern("/a,b", "SPINDLE_PRINT_COUNTERS"))},
		{"SPINDLE_PRINT_COUNTERS=1", "--print-counter /a", patterns(pattern("/a", "--print-counter"))},
		{"", "--print-counter=/b --print-counters=/a --hpx:print-counter=/c", patterns(
			pattern("/b", "--print-counter"), pattern("/a", "--print-counters"), pattern("/c", "--hpx:print-counter"))},
	} {
		got, err := resolveLine(t, tc.env, tc.line)
		require.NoError(t, err, tc)
		assert.Equal(t, tc.want, got, "%s %s", tc.env, tc.line)
	}
}

func TestBadValuesNameTheirSourceAndTheCure(t *testing.T) {
	for _, tc := range []struct{ env, line, want string }{
		{"", "--threads=0", "--threads: 0 is not a valid number of workers; give a whole number from 1 to 4096"},
		{"", "--hpx:threads=-2", "--hpx:threads: -2 is not"},
		{"", "--threads=4097", "--threads: 4097 is not"},
		{"", "--threads=", `--threads: "" is not`},
		{"SPINDLE_THREADS=two", "", `SPINDLE_THREADS: "two" is not a valid number of workers`},
		{"", "--bind=tight", `--bind: unknown binding "tight"; give auto`},
		{"SPINDLE_BIND_TO=die", "", `SPINDLE_BIND_TO: unknown unit "die"`},
		{"SPINDLE_PRINT_BIND=full", "", `SPINDLE_PRINT_BIND: "full" is neither on nor off`},
		{"", "--print-counters=", "--print-counters: the counter name is empty"},
		{"", "--print-counters /threads/idle-rate", `write --print-counters="/threads/idle-rate"`},
		{"", "--print-counters /threads/idel-rate", "only after an ="},
		{"", "--print-counters /user/requests", "only after an ="},
		{"", "--print-counters /arithmetics/ad@/a,/b", "only after an ="},
		{"", "--print-counters /thread*/length", "only after an ="},
		{"", "--hpx:print-counters /mutex{locality#0}/wait", "write --hpx:print-counters="},
	} {
		_, err := resolveLine(t, tc.env, tc.line)
		assert.ErrorContains(t, err, tc.want)
	}
}

func TestFromEnv(t *testing.T) {
	setEnv(t, "SPINDLE_THREADS=3 SPINDLE_PRINT_COUNTERS=true")
	got, err := values(FromEnv(Settings{}))
	require.NoError(t, err)
	assert.Equal(t, Settings{Threads: 3, Print: report.Plan{Standard: true}}, got)

	setEnv(t, "SPINDLE_BIND=all")
	_, err = FromEnv(Settings{})
	assert.EqualError(t, err, "SPINDLE_BIND: "+machine.CheckBind("all").Error())
}

func TestTheProgramKeepsItsOwnFlag(t *testing.T) {
	setEnv(t, "SPINDLE_BIND=none")
	fs := newSet()
	threads, bind := fs.Int("threads", 0, ""), fs.String("bind", "", "")
	flags := Register(fs)
	require.NoError(t, Parse(fs, []string{"--threads=100", "--bind=:8080", "--hpx:threads=2"}))
	got, err := values(flags.Resolve(Settings{}, nil))
	require.NoError(t, err)
	assert.Equal(t, Settings{Threads: 2, Bind: "none"}, got)
	assert.Equal(t, 100, *threads)
	assert.Equal(t, ":8080", *bind)
}

func TestRegisteringTwiceLosesNoFlag(t *testing.T) {
	fs := newSet()
	assert.Same(t, Register(fs), Register(fs))
}

func TestValuesDescribeThemselvesToPflag(t *testing.T) {
	fs := newSet()
	Register(fs)
	require.NoError(t, fs.Set("threads", "3"))
	value, ok := fs.Lookup("threads").Value.(interface {
		flag.Value
		Type() string
	})
	require.True(t, ok)
	assert.Equal(t, "int", value.Type())
	assert.Equal(t, "3", value.String())
}
