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
		"--print-countrs": `unknown flag "--print-countrs"; the nearest is --print-counters, and -h lists them all`,
		"--hpx:treads=2":  `unknown flag "--hpx:treads"; the nearest is --hpx:threads, and -h lists them all`,
		"-dpeth=2":        `unknown flag "--dpeth"; the nearest is --depth, and -h lists them all`,
		"--workers=2":     `unknown flag "--workers"; the nearest is --threads, and -h lists them all`,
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
		assert.Equal(t, "usage", output.String())
	}
}

func TestHelpPrintsTheUsageOnce(t *testing.T) {
	for _, fs := range []*flag.FlagSet{newSet(), new(flag.FlagSet)} {
		var output strings.Builder
		fs.SetOutput(&output)
		Register(fs)
		require.ErrorIs(t, Parse(fs, []string{"-h"}), flag.ErrHelp)
		assert.Equal(t, 1, strings.Count(output.String(), "  -threads N\n"), output.String())
		assert.NotContains(t, output.String(), "panic")
	}
}

func TestHelpListsTheProgramsFlagsFirstAndSpindlesOnce(t *testing.T) {
	var output strings.Builder
	fs := newSet()
	fs.SetOutput(&output)
	fs.Int("threads", 0, "of the screw")
	fs.Int("zoom", 0, "")
	Register(fs)
	require.ErrorIs(t, Parse(fs, []string{"-h"}), flag.ErrHelp)

	own, spindles, found := strings.Cut(output.String(), "Spindle's flags")
	require.True(t, found)
	assert.Equal(t, 2, strings.Count(own, "\n  -"), own)
	assert.Equal(t, len(table), strings.Count(spindles, "\n  -"), spindles)
	assert.Equal(t, 1, strings.Count(spindles, "  -hpx:"))
	assert.Contains(t, spindles, "  -hpx:threads N\n    \trun N workers")
	assert.Same(t, &output, fs.Output())
}
