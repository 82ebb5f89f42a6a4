package sched_test

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/sched"
)

func configFile(t *testing.T, text string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), "spindle.toml")
	require.NoError(t, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func TestMainFollowsTheFileAndSaysSo(t *testing.T) {
	child := testenv.NewChild(t, mainOf(sevenTasks, sched.Workers(1), sched.MeasureSpan(false)), "--print-config", "--binder=none", "--clock=^tsc")
	child.Env = append(child.Env, "SPINDLE_CONFIG="+configFile(t, "\ufeffthreads = 3\r\nprint-bind = true\r\nbind = 'compact'\r\n"))
	got := child.Outcome(t)
	require.Zero(t, got.Status, got.Stderr)
	assert.NotContains(t, got.Stderr, "unpinned", "that was asked for")
	for _, line := range []string{
		`threads = 3 +# file .*spindle.toml:1`, `measure-span = false +# code`, `clock = "\^tsc" +# flag --clock`,
		`bind = "compact" +# file .*:3: unpinned, since the binder is none`, `# +clock tsc: passed over: it is barred`,
		`# +clock monotonic: chosen: .*`, `worker-thread#2: unpinned: the binder is none`, `worked`,
	} {
		assert.Regexp(t, "(?m)^"+line+"$", got.Stdout)
	}
}

func TestPrintConfigOnlyPrintsAFileAndRunsNothing(t *testing.T) {
	child := testenv.NewChild(t, mainOf(sevenTasks), "--print-config=only", "--print-bind", "--list-counters", "--print-counters")
	child.Env = append(child.Env, "GOMAXPROCS=3")
	got := child.Outcome(t)
	require.Zero(t, got.Status, got.Stderr)
	assert.Regexp(t, `(?m)^# threads = 3 +# default: as many as GOMAXPROCS$`, got.Stdout)
	open(t, 1, sched.Setting("config", configFile(t, got.Stdout)), sched.Setting("print-bind", "0"), sched.Setting("print-counters", "0"))
}

func TestAMistakeInTheFileStopsMain(t *testing.T) {
	child := testenv.NewChild(t, mainOf(sevenTasks))
	path := configFile(t, "threads = 1\nbind = [8191]")
	child.Env = append(child.Env, "SPINDLE_CONFIG="+path)
	got := child.Outcome(t)
	assert.Equal(t, 2, got.Status)
	assert.Empty(t, got.Stdout)
	assert.Contains(t, got.Stderr, path+":2: bind: cannot bind the workers: CPU 8191 is outside the process's mask; the allowed CPUs are ")
}

func TestASecondRuntimeCannotChangeTheClock(t *testing.T) {
	open(t, 1)
	var refusals []error
	for _, name := range []string{"tsc", "monotonic"} {
		t.Setenv("SPINDLE_CLOCK", name)
		if rt, err := sched.New(); err != nil {
			refusals = append(refusals, err)
		} else {
			require.NoError(t, rt.Close())
		}
	}
	require.Len(t, refusals, 1)
	assert.Regexp(t, `^sched: SPINDLE_CLOCK: the clock \w+ cannot work: `, refusals[0].Error())
}

func TestSettingRefusesWhatItsFlagWould(t *testing.T) {
	_, err := sched.New(sched.Setting("clok", "tsc"))
	assert.EqualError(t, err, `sched: option Setting("clok"): unknown setting "clok"; the nearest is clock`)
	_, err = sched.New(sched.Setting("binder", "non"))
	assert.ErrorContains(t, err, `there is no binder "non"; the nearest is none`)
}
