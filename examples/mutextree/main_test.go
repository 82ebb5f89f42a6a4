package main

import (
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
)

// The records are those of OEIS A006877 and A006878.
func TestSerialTallyFindsTheKnownRecords(t *testing.T) {
	for limit, want := range map[int]chain{1: {1, 0}, 100: {97, 118}, 1_000_000: {837_799, 524}} {
		require.Equal(t, want, tallySerially(limit).longest)
	}
}

func TestTheCountersTellTheTwoVersionsApart(t *testing.T) {
	shareHeld := map[string]float64{}
	for version, flags := range map[string]string{"slow": "", "repaired": "--repaired"} {
		t.Run(version, func(t *testing.T) {
			args := strings.Fields("--tasks=11364 --threads=2 --print-counters " + flags)
			got := testenv.NewChild(t, main, args...).Outcome(t)
			require.Zero(t, got.Status, got.Stderr)
			require.Contains(t, got.Stdout, "starts at 837799 and has 524 steps")
			value := func(name string) float64 {
				match := regexp.MustCompile(`total/total\}/` + name + `,1,[\d.]+,\[s\],(\d+)`).FindStringSubmatch(got.Stdout)
				require.NotNil(t, match, name)
				number, err := strconv.ParseFloat(match[1], 64)
				require.NoError(t, err)
				return number
			}
			require.EqualValues(t, 11_365, value("count/cumulative"))
			require.EqualValues(t, 11_364, value("count/acquired@histogram"))
			shareHeld[version] = value("time/hold@histogram") / value("time/cumulative")
		})
	}
	if len(shareHeld) == 2 { // a child runs one version
		require.Greater(t, shareHeld["slow"], shareHeld["repaired"])
	}
}

func TestLocalTalliesAddUpToTheSerialOne(t *testing.T) {
	got, err := surveyLocally(t.Context(), 2000)
	require.NoError(t, err)
	require.Equal(t, tallySerially(2000*perTask), got)
}
