package machine

import (
	"fmt"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/require"
)

func TestStolenTimeIsThatOfOurCPUsWhileTheyAreOurs(t *testing.T) {
	stat := func(text string) fstest.MapFS { return fstest.MapFS{"proc/stat": {Data: []byte(text)}} }
	var stolen StolenTime
	after := func(first, second int, cpus ...int) int64 {
		const text = "cpu  1 2 3 4 5 6 7 999 9 9\ncpu0 1 2 3 4 5 6 7 %d 9 9\ncpu1 1 2 3 4 5 6 7 %d 9 9\nintr 5\n"
		require.NoError(t, stolen.Read(stat(fmt.Sprintf(text, first, second)), cpus))
		return stolen.Total / 1e6
	}
	require.EqualValues(t, 0, after(100, 200, 0))
	require.EqualValues(t, 30, after(103, 250, 0))
	require.EqualValues(t, 40, after(104, 260, 0, 1))
	require.EqualValues(t, 60, after(90, 262, 0, 1), "it never falls")
	for _, text := range []string{"", "cpu0 1 2 3 4\n", "cpu0 1 2 3 4 5 6 7 x\n"} {
		require.ErrorIs(t, stolen.Read(stat(text), []int{0}), errNoSteal)
	}
}
