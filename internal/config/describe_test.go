package config

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"

	"github.com/pelletier/go-toml/v2"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spindle/spindle/internal/report"
	"github.com/spindle/spindle/internal/testing/manual"
)

func TestDescribeNamesEachOrigin(t *testing.T) {
	addRows(t, Row{Name: "motto"})
	useFile(t, "idle = 'spin'\n\n[class.batch]\npriority = 7")
	code := declaring()
	code.MeasureSpan = new(false)
	s, err := underMain(t, code, "SPINDLE_BIND_TO=core", "--hpx:explain=0", "--binder=none", "--motto=\xff", "--print-counter=/a")
	require.NoError(t, err)
	text := s.Describe(map[string]Outcome{"threads": {"3", "the quota\x1b"}})
	lines := strings.Split(regexp.MustCompile(" +").ReplaceAllString(text, " "), "\n")
	assert.Subset(t, lines, []string{
		`# threads = 3 # default: the quota\x1b`,
		`# bind = "auto" # default`,
		`bind-to = "core" # variable SPINDLE_BIND_TO`,
		`idle = "spin" # file f.toml:1`,
		`measure-span = false # code`,
		`explain = false # flag --hpx:explain`,
		`print-counter = "/a" # flag --print-counter`,
		`# print-counters = false # default`,
		`# motto = "\U0000FFFD" # flag --motto; TOML cannot hold it, since it is not UTF-8`,
		`# binder none: chosen: it was asked for`,
		`# binder affinity: passed over: it was not asked for`,
		`[class.batch]`, `priority = 7 # file f.toml:4`, `weight = 2 # code`, `# max-concurrent = 0 # default`,
		`[pool.io]`, `threads = 1 # code`,
	})
}

// A user will take the # off any default.
func TestEveryDefaultLoads(t *testing.T) {
	text := Settings{Classes: []Class{{Name: "batch"}}, Pools: []Pool{{Name: "io"}}}.Describe(nil)
	text = regexp.MustCompile(`(?m)^# ([\w-]+ = )`).ReplaceAllString(strings.Replace(text, "# config =", "#", 1), "$1")
	useFile(t, text)
	s, err := underMain(t, declaring(), "")
	require.NoError(t, err)
	assert.Equal(t, "auto", s.Bind)
	assert.Equal(t, new(1), s.Classes[0].Weight)
	assert.Nil(t, s.Classes[0].Exclude)
}

// essence drops what tells how a setting was given.
func (s Settings) essence() Settings {
	s.origins, s.Config, s.PrintConfig, s.OnlyPrintConfig = nil, "", false, false
	var patterns []report.Pattern
	for _, resetting := range []bool{false, true} { // the order of a sample
		for _, p := range s.Print.Patterns {
			if p.Source = ""; p.Reset == resetting {
				patterns = append(patterns, p)
			}
		}
	}
	s.Print.Patterns, s.Classes, s.Pools = patterns, slices.Clone(s.Classes), slices.Clone(s.Pools)
	for i := range s.Classes {
		s.Classes[i].Where = ""
	}
	for i := range s.Pools {
		s.Pools[i].Where = ""
	}
	return s
}

func TestDescriptionLoadsBackToTheSameSettings(t *testing.T) {
	addRows(t, Row{Name: "motto"}, Row{Name: "peers", Kind: Number})
	folder := useFile(t, "")
	setEnv(t, "")
	words := strings.Fields(`true false 0 3 007 +5 250 1ms 200us 2us 1m0.5s auto none off only cores all scatter 0,2-3 t:0-1=c:0-1 l3 spin
		/a label,/b ,/c startup noshutdown shutdown cerr - csv full ^tsc monotonic,tsc`)
	anyText := rapid.Map(rapid.StringN(0, 12, -1), func(text string) string { return "/" + text })
	suitable := map[string][]string{}
	// valueOf draws one that a key takes, and so fails on a key that no word suits.
	valueOf := func(t *rapid.T, key string, takes func(string) bool) string {
		if suitable[key] == nil {
			suitable[key] = slices.DeleteFunc(slices.Clone(words), func(value string) bool { return !takes(value) })
		}
		if text := anyText.Draw(t, "text"); rapid.Bool().Draw(t, "free") && takes(text) {
			return text
		}
		return rapid.SampledFrom(suitable[key]).Draw(t, "value")
	}
	rapid.Check(t, func(t *rapid.T) {
		var bare Settings
		for _, name := range rapid.SliceOfNDistinct(anyText, 0, 2, rapid.ID).Draw(t, "names") {
			bare.Classes, bare.Pools = append(bare.Classes, Class{Name: name}), append(bare.Pools, Pool{Name: name})
		}
		want := bare.essence()
		all := want.allKeys()
		for _, k := range rapid.SliceOfN(rapid.SampledFrom(all[1:]), 0, 60).Draw(t, "keys") {
			value := valueOf(t, k.name[strings.LastIndex(k.name, ".")+1:], func(value string) bool { return new(bare.clone()).allKeys().find(k.name).set(value) == nil })
			if k.isPath(value) {
				value = filepath.Join(folder, k.name+value)
			}
			require.NoError(t, want.assign(all, assignment{name: k.name, value: value}))
		}

		text := want.Describe(nil)
		require.False(t, strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }), "%q", text)
		require.NoError(t, toml.Unmarshal([]byte(text), new(map[string]any)), text)
		require.NoError(t, os.WriteFile("f.toml", []byte(text), 0o600))
		bare.Config = "f.toml"
		got, err := resolve(bare, nil, nil, false)
		require.NoError(t, err, text)
		require.Equal(t, want.essence(), got.essence(), text)
	})
}

func TestTheManualsFileLoads(t *testing.T) {
	page, err := os.ReadFile("../../docs/configuration.md")
	require.NoError(t, err)
	code, examples := declaring(), 0
	code.Classes = append(code.Classes, Class{Name: "rebuild"})
	for _, page := range manual.Read(t, "../..") {
		for _, block := range page.Blocks {
			if block.Language == "toml" {
				examples++
				useFile(t, block.String())
				_, err := underMain(t, code, "")
				assert.NoError(t, err, page.Path)
			}
		}
	}
	require.Greater(t, examples, 2)
	for _, k := range code.groups()[0].keys {
		assert.Contains(t, string(page), "`"+k.name+"`")
	}
}
