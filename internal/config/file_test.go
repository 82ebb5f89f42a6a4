package config

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/machine"
	"github.com/spindle/spindle/internal/report"
)

// useFile moves to a new folder, saves text there as f.toml, and returns the folder.
func useFile(t *testing.T, text string) string {
	t.Helper()
	t.Chdir(t.TempDir())
	require.NoError(t, os.WriteFile("f.toml", []byte(text), 0o600))
	folder, err := os.Getwd()
	require.NoError(t, err)
	return folder
}

// underMain resolves as Main does, with f.toml unless the flags name another file.
func underMain(t *testing.T, code Settings, env string, args ...string) (Settings, error) {
	t.Helper()
	setEnv(t, "SPINDLE_CONFIG=f.toml "+env)
	fs := newSet()
	flags := Register(fs)
	require.NoError(t, Parse(fs, args))
	return flags.Resolve(code, nil)
}

func underNew(t *testing.T, code Settings, env string) (Settings, error) {
	t.Helper()
	setEnv(t, "SPINDLE_CONFIG=f.toml "+env)
	return FromEnv(code)
}

func addRows(t *testing.T, rows ...Row) {
	before := slices.Clip(added)
	t.Cleanup(func() { added = before })
	added = before
	Add(rows...)
}

func declaring() Settings {
	return Settings{
		Classes: []Class{{Name: "batch", Weight: new(2), Exclude: []int{0}}, {Name: "urgent", Priority: new(5)}},
		Pools:   []Pool{{Name: "io", Threads: 1}},
	}
}

func TestEachLayerBeatsThoseBelow(t *testing.T) {
	useFile(t, "threads = 2\nbind = 'compact'\nidle = 'spin'")
	code := Settings{Threads: 1, Bind: "none", Idle: "sleep", BindTo: "l3"}
	got, err := values(underMain(t, code, "SPINDLE_THREADS=3 SPINDLE_BIND=scatter", "--threads=4"))
	require.NoError(t, err)
	assert.Equal(t, Settings{Threads: 4, Bind: "scatter", Idle: "spin", BindTo: "l3", Config: "f.toml"}, got)

	got, err = values(underNew(t, Settings{Threads: 1}, "SPINDLE_THREADS=3 SPINDLE_BIND=scatter"))
	require.NoError(t, err)
	assert.Equal(t, Settings{Threads: 1, Bind: "scatter", Idle: "spin", Config: "f.toml"}, got)

	_, err = underNew(t, Settings{Threads: 1}, "SPINDLE_THREADS=many")
	assert.ErrorContains(t, err, "SPINDLE_THREADS")
}

func TestAHigherLayerTurnsOffWhatALowerTurnedOn(t *testing.T) {
	on := []string{"threads=3", "explain=true", "timeline=t.json", "print-counter=/a", "print-counter-at=startup", "print-counter-interval=5"}
	off := []string{"threads=auto", "explain=false", "timeline=none", "print-counters=false", "print-counter-at=shutdown", "print-counter-interval=0"}
	const (
		fileOn  = "threads=3\nexplain=true\ntimeline='t.json'\nprint-counter='/a'\nprint-counter-at='startup'\nprint-counter-interval=5"
		fileOff = "threads='auto'\nexplain=false\ntimeline='none'\nprint-counter=[]\nprint-counter-at=[]\nprint-counter-interval=0"
	)
	spell := func(pairs []string) (code Settings, env string, args []string) {
		for _, pair := range pairs {
			name, value, _ := strings.Cut(pair, "=")
			require.NoError(t, code.Set(name, value))
			env, args = env+" "+variable(name)+"="+value, append(args, "--"+pair)
		}
		return code, env, args
	}
	codeOn, envOn, _ := spell(on)
	codeOff, envOff, flagsOff := spell(off)
	requireOff := func(s Settings, err error) {
		t.Helper()
		s, err = values(s, err)
		require.NoError(t, err)
		require.Equal(t, Settings{Config: "f.toml"}, s)
	}
	useFile(t, fileOn)
	requireOff(underMain(t, codeOn, envOn, flagsOff...))
	requireOff(underMain(t, codeOn, envOff))
	requireOff(underNew(t, codeOff, envOn))
	useFile(t, fileOff)
	requireOff(underMain(t, codeOn, ""))

	useFile(t, "junk")
	_, err := underMain(t, Settings{}, "", "--config=none")
	assert.NoError(t, err)
}

func TestPathsStartAtTheFile(t *testing.T) {
	folder := useFile(t, "")
	require.NoError(t, os.Mkdir("etc", 0o700))
	addRows(t, Row{Name: "key-file", Kind: Path})
	for destination, want := range map[string]string{"c.csv": filepath.Join(folder, "etc", "c.csv"), "cerr": "cerr", folder: folder} {
		text := "timeline = '../t.json'\nkey-file = 'key'\nprint-counter-destination = '" + destination + "'"
		require.NoError(t, os.WriteFile("etc/f.toml", []byte(text), 0o600))
		got, err := underMain(t, Settings{}, "", "--config=etc/f.toml")
		require.NoError(t, err)
		assert.Equal(t, filepath.Join(folder, "t.json"), got.Timeline)
		assert.Equal(t, filepath.Join(folder, "etc", "key"), got.Values["key-file"])
		assert.Equal(t, want, got.Print.Destination)
	}
}

// Every later release must load this text to these settings.
func TestVersionOne(t *testing.T) {
	useFile(t, `version = 1
threads = "cores"
bind = [1, 0]
print-counter = ["/a", "/b"]
print-counters = false
print-counter-interval = 250
stuck-after = "off"
clock = ["tsc", "monotonic"]
clock-tsc-calibration = "2ms"
class.urgent = { workers = "6, 0-2", same-worker = true }
[class.batch]
priority = -100
max-concurrent = 0
exclude = []
[pool.io]
threads = 2
bind = "scatter"
bind-to = "core"
idle = "sleep"
`)
	code := declaring()
	got, err := values(underMain(t, code, ""))
	require.NoError(t, err)
	assert.Equal(t, Settings{
		Config: "f.toml", Threads: machine.PerCore, Bind: "1,0", StuckAfter: Never,
		Print:  report.Plan{Patterns: []report.Pattern{pattern("/a", "f.toml:4"), pattern("/b", "f.toml:4")}, Interval: 250 * time.Millisecond},
		Values: map[string]string{"clock": "tsc,monotonic", "clock-tsc-calibration": "2ms"},
		Classes: []Class{
			{Name: "batch", Priority: new(-100), Weight: new(2), MaxConcurrent: new(0), Where: "f.toml:11"},
			{Name: "urgent", Priority: new(5), Workers: []int{0, 1, 2, 6}, SameWorker: new(true), Where: "f.toml:10"},
		},
		Pools: []Pool{{Name: "io", Threads: 2, Bind: "scatter", BindTo: "core", Idle: "sleep", Where: "f.toml:15"}},
	}, got)
	assert.Equal(t, declaring(), code, "options may be used again")
}

func TestUnderNewTheCodeBeatsATableKeyByKey(t *testing.T) {
	useFile(t, "[class.batch]\nweight = 9\npriority = 1\n[pool.io]\nthreads = 4\nidle = 'spin'")
	got, err := underNew(t, declaring(), "")
	require.NoError(t, err)
	assert.Equal(t, Class{Name: "batch", Priority: new(1), Weight: new(2), Exclude: []int{0}, Where: "f.toml:1"}, got.Classes[0])
	assert.Equal(t, []Pool{{Name: "io", Threads: 1, Idle: "spin", Where: "f.toml:4"}}, got.Pools)
	assert.EqualError(t, got.Blame(GroupKey("pool", "io", "idle"), os.ErrInvalid), "f.toml:6: pool.io.idle: invalid argument")

	second, err := underNew(t, Settings{}, "")
	require.NoError(t, err, "the tables are the first runtime's")
	assert.Empty(t, second.Classes)
	useFile(t, "[class.never]")
	_, err = underNew(t, Settings{}, "")
	assert.EqualError(t, err, `f.toml:1: unknown class "never"; the program declares none`)
}

func TestMistakesInTheFileNameLineAndCure(t *testing.T) {
	for text, want := range map[string]string{
		"\nthraeds = 2":                               `2: unknown key "thraeds"; the nearest is threads`,
		"bind_to = 'core'":                            `1: unknown key "bind_to"; the nearest is bind-to`,
		`"\u001b[2J" = 1`:                             `1: unknown key "\x1b[2J"`,
		"[classes.batch]":                             `1: unknown key "classes"; the nearest is class`,
		"threads = 1\nthreads = 1":                    `2: invalid TOML at column 1: key threads is already defined`,
		"threads = 2.0":                               `1: threads: wrong type: give a value such as "auto"`,
		"timeline = true":                             "1: timeline: wrong type: give a string",
		"timeline = ['a', 'b']":                       "1: timeline: wrong type",
		"bind = 1":                                    "1: bind: wrong type: give a string",
		"threads = 0":                                 "1: threads: 0 is not a valid number of workers",
		"explain = 2":                                 `1: explain: "2" is neither on nor off`,
		"[clock.tsc]":                                 "1: clock: wrong type",
		"bind = [0, [1]]":                             "1: bind: wrong type",
		"clock = 'tcs'":                               `1: clock: there is no clock "tcs"; the nearest is tsc`,
		"clock-tsc-calibration = '1h'":                `1: clock-tsc-calibration: "1h" is not a time from 100µs to 1s`,
		"config = 'g.toml'":                           "1: config: a file cannot name another",
		"future = 1\nversion = 2":                     "2: the file has version 2, and this release of Spindle reads only version = 1",
		"version = '1'":                               `1: the file has version "1"`,
		"class = 1":                                   `1: wrong type: give tables, as in [class.NAME]`,
		"[class]\nweight = 1":                         `2: wrong type: give class.weight a table`,
		"[class.bacth]":                               `1: unknown class "bacth"; the nearest is batch (of batch, urgent)`,
		"[pool.oi]":                                   `1: unknown pool "oi"; the nearest is io`,
		"[class.batch]\nwieght = 1":                   `2: unknown key "wieght"; the nearest is weight`,
		"[class.batch]\nexplain = true":               `2: a class has no key explain; to set it for the runtime, move it above`,
		"[class.batch.weight.x]":                      "1: class.batch.weight: wrong type",
		"class.batch.weight = 0":                      "1: class.batch.weight: the weight is 0; give 1 to 10000",
		"class.batch.weight = 10001":                  "1: class.batch.weight: the weight is 10001",
		"class.batch.priority = 101":                  "1: class.batch.priority: the priority is 101; give -100 to 100",
		"class.batch.max-concurrent = -1":             "1: class.batch.max-concurrent: the cap is -1",
		"class.batch.workers = []":                    "1: class.batch.workers: the list is empty",
		"class.batch.workers = '3-1'":                 `1: class.batch.workers: "3-1" is no list of workers`,
		"class.batch.exclude = [4096]":                "1: class.batch.exclude: there is no worker 4096",
		"pool.io.idle = 'slep'":                       `1: pool.io.idle: there is no idle mode "slep"; the nearest is sleep`,
		"[class.batch]\nexclude = [0]\nexclude = [1]": `3: invalid TOML at column 1: key exclude is already defined`,
		"[class.batch]\n[pool.io]\n[class.batch]":     `3: invalid TOML`,
	} {
		useFile(t, text)
		_, err := underMain(t, declaring(), "", "--threads=1") // a flag hides no mistake in the file
		if assert.ErrorContains(t, err, "f.toml:"+want) {
			assert.False(t, strings.ContainsFunc(err.Error(), unicode.IsControl), "%q", err)
		}
	}
	_, err := underMain(t, Settings{}, "SPINDLE_CONFIG=missing.toml")
	assert.ErrorContains(t, err, "SPINDLE_CONFIG: cannot read missing.toml")
}

func TestAddedRowsAreInEveryLayer(t *testing.T) {
	assert.ErrorContains(t, new(Settings).Set("peers", "1"), `unknown setting "peers"`)
	addRows(t, Row{Name: "peers", Kind: Number}, Row{Name: "tls", Kind: Switch}, Row{Name: "patience", Kind: Duration}, Row{Name: "url"})
	useFile(t, "peers = 3\ntls = false")
	var code Settings
	require.NoError(t, code.Set("url", "u"))
	got, err := underMain(t, code, "SPINDLE_PATIENCE=2s", "--tls")
	require.NoError(t, err)
	assert.EqualValues(t, map[string]string{"peers": "3", "tls": "true", "patience": "2s", "url": "u"}, got.Values)
	assert.Len(t, code.Values, 1)
	assert.ErrorContains(t, code.Set("peers", "few"), "not a whole number")
	assert.ErrorContains(t, code.Set("patience", "2"), "not a time")
	assert.Panics(t, func() { Add(Row{Name: "threads"}) })
}

func TestFormerKeysStillLoad(t *testing.T) {
	const former = "parker = 'futex'\nparker-futex-spin = '30us'\nparker-channel-spin = '20us'\n"
	for text, want := range map[string]time.Duration{former: 20 * time.Microsecond, former + "idle-spin = '1ms'": time.Millisecond} {
		useFile(t, text)
		got, err := values(underMain(t, Settings{}, ""))
		require.NoError(t, err)
		assert.Equal(t, Settings{Config: "f.toml", IdleSpin: want}, got)
	}
}

func TestNoOutputSpoilsAnotherFile(t *testing.T) {
	folder := useFile(t, "")
	addRows(t, Row{Name: "key-file", Kind: Path})
	require.NoError(t, os.Link("f.toml", "linked"))
	const printing = "--print-counters --print-counter-destination="
	for line, want := range map[string]string{
		"--timeline=./f.toml": `--timeline: "./f.toml" is also the file of config`,
		printing + "linked":   `--print-counter-destination: "linked" is also the file of config`,
		printing + "new --timeline=" + filepath.Join("..", filepath.Base(folder), "new"): "is also the file of print-counter-destination",
		printing + "key --key-file=key":                   "is also the file of key-file",
		printing + "data other data":                      "is also an argument of the program",
		printing + "new --timeline=other data":            "",
		printing + "cout cout":                            "",
		printing + os.DevNull + " --config=" + os.DevNull: "",
	} {
		if _, err := underMain(t, Settings{}, "", strings.Fields(line)...); want == "" {
			assert.NoError(t, err, line)
		} else {
			assert.ErrorContains(t, err, want, line)
		}
	}
}
