package main

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/require"
)

const earlierPage = "<!DOCTYPE html>" + pageMark + "earlier</title>"

func TestNoOutputReplacesAnythingButItsOwnKind(t *testing.T) {
	log, dir := recorded(2, "queue"), t.TempDir()
	first, second := fileWith(t, log), fileWith(t, log)
	page, report, absent := filepath.Join(dir, "page.html"), filepath.Join(dir, "a.json"), filepath.Join(dir, "absent")
	for range 2 { // the second time replaces the first's
		invoke(t, "explain", "--html", page, "--save", report, first).expect(t, 0)
	}
	kept := contentOf(t, report)
	other := filepath.Join(dir, "b.json")
	require.NoError(t, os.WriteFile(other, []byte(kept), 0o600))

	for _, c := range []struct {
		message string
		args    []string
	}{
		{"no earlier page", []string{"explain", "--html", first, second}},
		{"no earlier page", []string{"explain", "--html", report, second}},
		{"no earlier report", []string{"explain", "--save", first, second}},
		{"no earlier report", []string{"scale", "--save", first, "program"}},
		{"one of the inputs", []string{"explain", "--save", report, other}},
		{"overwrite its input", []string{"scale", "--save", report, "program", report}},
		{"same file as another", []string{"explain", "--html", absent, "--save", dir + "/./absent", first}},
	} {
		_, stderr := invoke(t, c.args...).expect(t, statusUsage)
		require.Contains(t, stderr, c.message)
	}
	require.Equal(t, log, contentOf(t, first))
	require.Equal(t, kept, contentOf(t, report))
	require.NoFileExists(t, absent)

	stdout, err := os.Create(absent)
	require.NoError(t, err)
	defer stdout.Close()
	i := invoke(t, "explain", "--html", absent, first)
	i.Stdout = stdout
	i.expect(t, statusUsage)
}
