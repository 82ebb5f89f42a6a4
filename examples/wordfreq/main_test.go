package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
)

// runAmong runs the program in a new directory that holds the files.
func runAmong(t *testing.T, files map[string]string, args ...string) testenv.Outcome {
	t.Helper()
	child := testenv.NewChild(t, main, args...)
	child.Dir = t.TempDir()
	for name, content := range files {
		path := filepath.Join(child.Dir, name)
		require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o755))
		require.NoError(t, os.WriteFile(path, []byte(content), 0o644))
	}
	return child.Outcome(t)
}

func TestCountsATree(t *testing.T) {
	files := map[string]string{"picture": "the\x00the", "archive": "the\x01\xff", "empty": ""}
	for i := range 200 {
		files[fmt.Sprintf("%d/%d.txt", i%7, i)] = strings.Repeat("The cat; the_dog. ", i) + "end"
	}
	got := runAmong(t, files, "--top=3", "--threads=4", "--print-counter=/threads/time/cumulative@*", ".")
	require.Zero(t, got.Status, got.Stderr)
	require.Contains(t, got.Stdout, "    39800 the\n    19900 cat\n    19900 dog\ndistinct words: 4; files counted: 201, skipped: 2\n")
	require.NotContains(t, got.Stderr, "skipped")
	require.Regexp(t, `(?s)@count,.*@rank,.*@walk,`, got.Stdout)
}

func TestTextCountsAlikeHoweverItWasSaved(t *testing.T) {
	for name, content := range map[string]string{
		"plain":         "Où\noù a\n",
		"BOM and CRLF":  "\ufeffOù\r\noù a\r\n",
		"UTF-16LE":      "\xff\xfeO\x00\xf9\x00\n\x00o\x00\xf9\x00 \x00a\x00",
		"UTF-16BE":      "\xfe\xff\x00O\x00\xf9\x00\n\x00o\x00\xf9\x00 \x00a",
		"control codes": "\x1bOù\u009b\u202eoù\aa",
		"past the head": strings.Repeat(" ", headSize-2) + "Où où a",
	} {
		t.Run(name, func(t *testing.T) {
			got := runAmong(t, map[string]string{"text": content}, "text")
			require.Zero(t, got.Status, got.Stderr)
			require.Equal(t, "        2 où\n        1 a\ndistinct words: 2; files counted: 1, skipped: 0\n", got.Stdout)
		})
	}
}

func TestWhatIsLeftOutIsReported(t *testing.T) {
	got := runAmong(t, map[string]string{"good": "word", "latin1": "caf\xe9"}, "good", "latin1", "gone\x1b[2J")
	require.Equal(t, 1, got.Status)
	require.Equal(t, "        1 word\ndistinct words: 1; files counted: 1, skipped: 1\n", got.Stdout)
	require.Contains(t, got.Stderr, `"latin1": skipped`)
	require.Contains(t, got.Stderr, `"gone\x1b[2J": `)
	require.NotContains(t, got.Stderr, "\x1b")
}

func TestAnEmptyDirectoryHasNoWords(t *testing.T) {
	got := runAmong(t, nil, ".")
	require.Zero(t, got.Status, got.Stderr)
	require.Equal(t, "distinct words: 0; files counted: 0, skipped: 0\n", got.Stdout)
}

func TestBadTopIsRefused(t *testing.T) {
	got := runAmong(t, nil, "--top=0", ".")
	require.Equal(t, 1, got.Status)
	require.Contains(t, got.Stderr, "--top=0: give a number from 1 up")
}
