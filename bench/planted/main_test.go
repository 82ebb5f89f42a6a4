package main

import (
	"os"
	"regexp"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestMain(m *testing.M) {
	if role := os.Getenv(roleVariable); role != "" {
		play(role)
		return
	}
	m.Run()
}

func TestTheTallyCountsMissesAndAccusations(t *testing.T) {
	var results tally
	require.Error(t, results.shortfall())
	results.add("lock", "lock")
	require.NoError(t, results.shortfall())
	results.add("healthy", "cannot-decide")
	require.ErrorContains(t, results.shortfall(), "hit rate")
	results.add("healthy", "lock")
	require.ErrorContains(t, results.shortfall(), "accused")
	require.Contains(t, results.table(true), "| healthy | 1 | . | 1 |\n")
	require.Contains(t, results.table(false), "1 of 3 runs (33.3%). Healthy runs accused: 1 of 2.")
}

func TestSavedRunsAreJudgedAsTheyWereLive(t *testing.T) {
	*save = t.TempDir()
	var live, again tally
	require.NoError(t, runOnce(t.Context(), &live, first[len(first)-1], 0, "trial"))
	require.NoError(t, judgeSaved(&again, *save, regexp.MustCompile("")))
	require.Equal(t, 1, live.runs)
	require.Equal(t, live, again)
}
