package measure

import (
	"testing"

	"github.com/stretchr/testify/require"
)

func timings(b *Budget, events int, nanos int64) (timed int) {
	for skip := int64(0); events > 0; events-- {
		b.Earn(nanos)
		if skip--; skip < 0 {
			timed++
			skip = b.Spend(nanos)
		}
	}
	return timed
}

func TestTimingsFollowTheBudget(t *testing.T) {
	const maxSkip = 128
	b := NewBudget(1000, 10, maxSkip)
	require.Equal(t, 10, timings(&b, 10, 0), "the free ones")
	require.InEpsilon(t, 100_000/10, timings(&b, 100_000, 100), 0.3, "one for each price")
	require.InEpsilon(t, 1_000_000/maxSkip, timings(&b, 1_000_000, 1), 0.1, "no rarer than maxSkip")

	b = NewBudget(1000, 0, maxSkip)
	require.Equal(t, 1000, timings(&b, 1000, 1000), "long events pay their way")
	b.Earn(500_000)
	require.Equal(t, 500, timings(&b, 500, 0), "one long event pays for the short ones behind it")
}
