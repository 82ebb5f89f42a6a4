package config

import (
	"flag"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestParseFailsQuietlyAndRestoresTheSet(t *testing.T) {
	for arg, want := range map[string]string{
		"--print-countrs": `unknown flag "--print-countrs"; the nearest is --print-counters, and -help=all lists them all`,
		"--hpx:treads=2":  `unknown flag "--hpx:treads"; the nearest is --hpx:threads, and -help=all lists them all`,
		"-dpeth=2":        `unknown flag "--dpeth"; the nearest is --depth, and -help=all lists them all`,
		"--workers=2":     `unknown flag "--workers"; the nearest is --threads, and -help=all lists them all`,
		"--threads":       "--threads needs a value; write --threads=VALUE",
		"--depth=deep":    `invalid value "deep" for flag -depth: parse error; -h lists the flags`,
	} {
		var output strings.Builder
		fs := newSet()
		fs.SetOutput(&output)
		fs.Usage = func() { output.WriteString("usage") }
		fs.Int("depth", 0, "")
		Register(fs)

		require.EqualError(t, Parse(fs, []string{arg}), want)
		assert.Empty(t, output.String())

		assert.Equal(t, flag.PanicOnError, fs.ErrorHandling())
		assert.Same(t, &output, fs.Output())
		fs.Usage()
		assert.Regexp(t, "^usage\nSpindle", output.String())
	}
}

func TestHelpPrintsTheUsageOnce(t *testing.T) {
	for _, fs := range []*flag.FlagSet{newSet(), new(flag.FlagSet)} {
		var output strings.Builder
		fs.SetOutput(&output)
		Register(fs)
		require.ErrorIs(t, Parse(fs, []string{"-h"}), flag.ErrHelp)
		assert.Equal(t, 1, strings.Count(output.String(), "  --threads=N "), output.String())
		assert.NotContains(t, output.String(), "panic")
	}
}

func TestHelpListsTheProgramsFlagsAndThenAFewOfSpindles(t *testing.T) {
	for name, parse := range map[string]func(*flag.FlagSet, []string) error{"Main": Parse, "package flag": (*flag.FlagSet).Parse} {
		help := func(arg string) (own, spindles string) {
			var output strings.Builder
			fs := flag.NewFlagSet("program", flag.ContinueOnError)
			fs.SetOutput(&output)
			fs.Int("threads", 0, "of the screw")
			for _, name := range []string{"a", "bb", "cc", "zoom"} {
				fs.Int(name, 0, "")
			}
			Register(fs).args = []string{arg}
			require.ErrorIs(t, parse(fs, []string{arg}), flag.ErrHelp)
			assert.Same(t, &output, fs.Output())
			own, spindles, _ = strings.Cut(output.String(), "Spindle's")
			assert.Equal(t, 5, strings.Count(own, "\n  -"), own)
			assert.Equal(t, 1, strings.Count(spindles, "  --hpx:"))
			assert.Contains(t, spindles, "  --hpx:threads=N ")
			return own, spindles
		}
		own, spindles := help("-h")
		assert.LessOrEqual(t, strings.Count(own+spindles, "\n"), 25, name)
		assert.Contains(t, spindles, "-help=all")
		_, spindles = help("--help=all")
		assert.Equal(t, len(new(Settings).keys()), strings.Count(spindles, "\n  --"), name)
	}
}
