package stress

import (
	"flag"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
)

var (
	seed  = flag.Uint64("seed", 0, "the round of TestReplay, or the first of TestLong")
	size  = flag.Int("size", testenv.Scaled(200_000), "the most items in a node of a large program")
	tries = flag.Int("tries", 200, "how often TestReplay runs its round")
	tasks = flag.Float64("tasks", 0, "how many tasks TestLong runs, such as 1e9")
)

func TestRandomPrograms(t *testing.T) {
	rounds, items := 40, 10_000
	if testenv.Slow() {
		rounds, items = 8, 200
	}
	tester := newTester(items)
	for seed := range uint64(rounds) {
		require.NoError(t, tester.round(seed+1))
	}
	require.NoError(t, tester.close())
	t.Log(&tester.tally)
	for _, o := range allOps {
		require.Positive(t, tester.ops[o], "no program had %s", o)
	}
	require.Positive(t, tester.cancelled)
	require.Greater(t, tester.exactPrograms, tester.programs/5)
}

// The interleaving differs each time, so one try would often miss the failure.
func TestReplay(t *testing.T) {
	if *seed == 0 {
		t.Skip("needs -seed")
	}
	tester := newTester(*size)
	for try := range *tries {
		require.NoError(t, tester.round(*seed), "try %d", try+1)
	}
	require.NoError(t, tester.close())
}
