package tomlfile

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"unicode"

	"github.com/pelletier/go-toml/v2"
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

func TestEntriesKnowTheirLines(t *testing.T) {
	entries, err := Parse("f", []byte(sample))
	require.NoError(t, err)
	assert.Equal(t, []Entry{
		{[]string{"a"}, Value{Type: Integer, Text: "16"}, "f:2"},
		{[]string{"b"}, Value{Type: Array, Items: []Value{{Type: String, Text: "é"}, {Type: Integer, Text: "2"}}}, "f:3"},
		{[]string{"c"}, Value{Type: String, Text: "two\nlines"}, "f:7"},
		{[]string{"d", "e.f"}, Value{Type: Table}, "f:11"},
		{[]string{"d", "e.f", "g"}, Value{Type: Table}, "f:12"},
		{[]string{"d", "e.f", "g", "h"}, Value{Type: Bool, Text: "true"}, "f:12"},
		{[]string{"d", "e.f", "i"}, Value{Type: Table}, "f:13"},
		{[]string{"d", "e.f", "i", "j"}, Value{Type: Float, Text: "1.5"}, "f:13"},
	}, entries)
}

func TestFilesAsPeopleSaveThemReadAlike(t *testing.T) {
	want, err := Parse("f", []byte(sample))
	require.NoError(t, err)
	for _, saved := range []encoding.Encoding{
		encodings.UTF8, encodings.UTF8BOM,
		encodings.UTF16(encodings.LittleEndian, encodings.UseBOM), encodings.UTF16(encodings.BigEndian, encodings.UseBOM),
	} {
		for _, lineEnd := range []string{"\n", "\r\n", "\r"} {
			data, err := saved.NewEncoder().Bytes([]byte(strings.ReplaceAll(strings.TrimSpace(sample), "\n", lineEnd)))
			require.NoError(t, err)
			got, err := Parse("f", data)
			require.NoError(t, err, "%v %q", saved, lineEnd)
			assert.Equal(t, want, got, "%v %q", saved, lineEnd)
		}
	}
	got, err := Parse("f", []byte(strings.Replace(sample, "café", "caf\xe9", 1)))
	require.NoError(t, err, "a comment in Latin-1")
	assert.Equal(t, want, got)
}

func TestMistakesNameTheirLine(t *testing.T) {
	for text, want := range map[string]string{
		"a = 1\n\na = 2":           `f:3: "a" is repeated: it is already defined on line 1`,
		"a = 1\n'a' = 1":           `f:2: "a" is repeated`,
		"[a.b]\nx = 1\n[c]\n[a.b]": `f:4: "a.b" is repeated: it is already defined on line 1`,
		"a.b.x = 1\n[a.b]":         `f:2: "a.b" is repeated`,
		"a = {\nx = 1,\nx = 2}":    `f:3: "a.x" is repeated: it is already defined on line 2`,
		"a = {}\n[a.b]":            `f:2: "a" is repeated`,
		"\n[[a]]":                  `f:2: "a" has double brackets`,
		"\n\na = cores":            `f:3: invalid TOML at column 5: .*needs quotes`,
		"a = 0-3":                  `f:1: .*needs quotes`,
		"a = 1\nb =\nc = 2":        `f:2: invalid TOML at column 4`,
		"a = 1\nb = ":              `f:2: invalid TOML`,
		"a = \"x\nb = 2":           `f:1: invalid TOML`,
		"a = [\n1,\n2 3]":          `f:3: invalid TOML at column 3`,
		"a = [1,\n":                `f:1: .*incomplete`,
		"\n[a\nb = 1":              `f:2: invalid TOML at column 3`,
		`a = "C:\logs"`:            `f:1: .*'single quotes'`,
		"a =\u00a01":               `f:1: invalid TOML at column 4: unexpected character U\+00A0`,
		"a = “x”":                  `f:1: .*U\+201C.*straight quotes`,
		"\na = 'caf\xe9'":          `f:2: "a": the text is not UTF-8`,
		"a\x00 \x00":               `f: it holds NUL bytes`,
		"a = \x1b[2J":              `f:1: .*U\+001B`,
		"a = 9223372036854775808":  `f:1: "a": .* 64 bits`,
		"a" + strings.Repeat(".a", 100_000) + "=1":                     `f:1: .*limit of 8`,
		"a=" + strings.Repeat("{a=", 9) + "1" + strings.Repeat("}", 9): `f:1: .*limit of 8`,
		"a = " + strings.Repeat("[", MaxSize-4):                        `f:1: .*nested`,
		"[" + strings.Repeat("a", MaxKey+1) + "]":                      `f:1: .*limit of 1024 bytes`,
	} {
		_, err := Parse("f", []byte(text))
		if assert.Error(t, err, "%.40q", text) {
			assert.Regexp(t, "^"+want, err.Error())
			assert.False(t, strings.ContainsFunc(err.Error(), unicode.IsControl), "%q", err)
		}
	}
}

func TestOnlyASmallRegularFileIsRead(t *testing.T) {
	folder := t.TempDir()
	path := filepath.Join(folder, "f")
	require.NoError(t, os.WriteFile(path, []byte(strings.Repeat("#", MaxSize)), 0o600))
	for _, empty := range []string{path, os.DevNull} {
		entries, err := Read(empty)
		require.NoError(t, err)
		assert.Empty(t, entries)
	}
	require.NoError(t, os.Truncate(path, MaxSize+1))
	refused := map[string]string{path: "limit of 1 MiB", folder: "give a regular file"}
	if runtime.GOOS == "linux" {
		fifo := filepath.Join(folder, "fifo")
		require.NoError(t, exec.CommandContext(t.Context(), "mkfifo", fifo).Run())
		refused[fifo], refused["/dev/zero"], refused["\x1b[2J"] = refused[folder], refused[folder], `cannot read \x1b[2J: no such`
	}
	for path, want := range refused {
		_, err := Read(path)
		assert.ErrorContains(t, err, want)
	}
	_, err := Read(filepath.Join(folder, "missing"))
	assert.ErrorIs(t, err, fs.ErrNotExist)
}

// The library's decoder is the judge of what is defined twice.
func TestRepeatsAreThoseOfTOML(t *testing.T) {
	var lines []string
	for _, key := range []string{"a", "b", "a.a", "a.b", "a.a.a"} {
		for _, form := range []string{"[%s]\n", "%s = 1\n", "%s = {a.a = 1, a.b = 2}\n"} {
			lines = append(lines, fmt.Sprintf(form, key))
		}
	}
	lines = append(lines, "a = {a = 1, a.b = 2}\n", "a = {a.b = 1, a = {}}\n")
	for n, i := len(lines), 0; i < n*n*n; i++ {
		text := []byte(lines[i%n] + lines[i/n%n] + lines[i/n/n])
		_, err := Parse("f", text)
		verdict := toml.Unmarshal(text, new(map[string]any))
		require.Equal(t, verdict == nil, err == nil, "%sours: %v\nthe library's: %v", text, err, verdict)
	}
}

func TestAnyTextSurvivesItsQuotes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		key, value := rapid.StringN(0, 40, -1).Draw(t, "key"), rapid.String().Draw(t, "value")
		text := Key(key) + " = " + Quote(value)
		require.False(t, strings.ContainsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }), "%q", text)
		entries, err := Parse("f", []byte(text))
		require.NoError(t, err)
		require.Equal(t, []Entry{{[]string{key}, Value{Type: String, Text: value}, "f:1"}}, entries)
	})
}

func FuzzParse(f *testing.F) {
	f.Add(sample)
	f.Fuzz(func(t *testing.T, text string) {
		if _, err := Parse("f", []byte(text)); err != nil {
			require.Regexp(t, `^f(:[1-9]\d*)?: \PC*$`, err.Error())
		}
	})
}
