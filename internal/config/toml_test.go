package config

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"unicode"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding"
	encodings "golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"
)

const sample = `# for the café
a = 0x1_0
b = [
  "é", # one
  2,
]
c = """
two
lines"""

[d."e.f"]
g = { h = true }
i.j = 1.5
`

func TestKeysKnowTheirLines(t *testing.T) {
	d, err := parseTOML("f", []byte(sample))
	require.NoError(t, err)
	assert.Equal(t, map[string]int{
		"a": 2, "b": 3, "c": 7, "d": 11, `d."e.f"`: 11, `d."e.f".g`: 12, `d."e.f".g.h`: 12, `d."e.f".i`: 13, `d."e.f".i.j`: 13,
	}, d.lines)
}

func TestFilesAsPeopleSaveThemReadAlike(t *testing.T) {
	want, err := parseTOML("f", []byte(sample))
	require.NoError(t, err)
	for _, saved := range []encoding.Encoding{
		encodings.UTF8, encodings.UTF8BOM,
		encodings.UTF16(encodings.LittleEndian, encodings.UseBOM), encodings.UTF16(encodings.BigEndian, encodings.UseBOM),
	} {
		for _, lineEnd := range []string{"\n", "\r\n", "\r"} {
			data, err := saved.NewEncoder().Bytes([]byte(strings.ReplaceAll(strings.TrimSpace(sample), "\n", lineEnd)))
			require.NoError(t, err)
			got, err := parseTOML("f", data)
			require.NoError(t, err, "%v %q", saved, lineEnd)
			assert.Equal(t, want, got, "%v %q", saved, lineEnd)
		}
	}
	got, err := parseTOML("f", []byte(strings.Replace(sample, "café", "caf\xe9", 1)))
	require.NoError(t, err, "a comment in Latin-1")
	assert.Equal(t, want, got)
}

func TestMistakesNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"a = 1\n\na = 2":          `f:3: .*already defined$`,
		"a.b.x = 1\n[a.b]":        `f:2: invalid TOML`,
		"\n\na = cores":           `f:3: invalid TOML at column 5: .*needs quotes`,
		"a = 0-3":                 `f:1: .*needs quotes`,
		"a = 1\nb =\nc = 2":       `f:2: invalid TOML at column 4`,
		"a = 1\nb = ":             `f:2: invalid TOML`,
		"a = \"x\nb = 2":          `f:1: invalid TOML`,
		"a = [\n1,\n2 3]":         `f:3: invalid TOML at column 3`,
		"a = [1,\n":               `f:1: .*incomplete`,
		"\n[a\nb = 1":             `f:2: invalid TOML at column 3`,
		`a = "C:\logs"`:           `f:1: .*'single quotes'`,
		"a =\u00a01":              `f:1: invalid TOML at column 4: .*plain spaces`,
		"a = “x”":                 `f:1: .*straight quotes`,
		"\na = 'caf\xe9'":         `f:2: the text is not UTF-8`,
		"a\x00 \x00":              `f: it holds NUL bytes`,
		"a = \x1b[2J":             `f:1: .*U\+001B`,
		"a = 9223372036854775808": `f:1: .*64`,
		"a" + strings.Repeat(".a", 100_000) + "=1":                     `f:1: .*8 parts`,
		"a=" + strings.Repeat("{a=", 9) + "1" + strings.Repeat("}", 9): `f:1: .*8 parts`,
		"a = " + strings.Repeat("[", maxSize-4):                        `f:1: .*nested`,
		"[" + strings.Repeat("a", maxKey+1) + "]":                      `f:1: .*1024 bytes`,
		strings.Repeat("a=1\n", 100_000):                               `f:10001: .*10000 keys`,
	} {
		_, err := parseTOML("f", []byte(text))
		if assert.Error(t, err, "%.40q", text) {
			assert.Regexp(t, "^"+want, err.Error())
			assert.False(t, strings.ContainsFunc(err.Error(), unicode.IsControl), "%q", err)
		}
	}
}

func TestOnlyASmallRegularFileIsRead(t *testing.T) {
	folder := t.TempDir()
	path := filepath.Join(folder, "f")
	require.NoError(t, os.WriteFile(path, []byte(strings.Repeat("#", maxSize)), 0o600))
	for _, empty := range []string{path, os.DevNull} {
		_, err := readFile(empty)
		require.NoError(t, err)
	}
	require.NoError(t, os.Truncate(path, maxSize+1))
	refused := map[string]string{path: "limit of 1 MiB", folder: "give a regular file"}
	if runtime.GOOS == "linux" {
		fifo := filepath.Join(folder, "fifo")
		require.NoError(t, exec.CommandContext(t.Context(), "mkfifo", fifo).Run())
		refused[fifo], refused["/dev/zero"] = refused[folder], refused[folder]
	}
	for path, want := range refused {
		_, err := readFile(path)
		assert.ErrorContains(t, err, want)
	}
	_, err := readFile(filepath.Join(folder, "missing"))
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

func TestAnyTextSurvivesItsQuotes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		key, value := rapid.StringN(0, 40, -1).Draw(t, "key"), rapid.String().Draw(t, "value")
		text := dotted(key) + " = " + quote(value)
		require.False(t, strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }), "%q", text)
		d, err := parseTOML("f", []byte(text))
		require.NoError(t, err)
		require.Equal(t, map[string]any{key: value}, d.values)
	})
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := parseTOML("f", []byte(text)); err != nil {
			require.Regexp(t, `^f(:[1-9]\d*)?: \PC*$`, err.Error())
		}
	})
}
