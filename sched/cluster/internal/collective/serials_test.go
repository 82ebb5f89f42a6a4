package collective

import (
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestSerialsAreASetWhoseRangesJoin(t *testing.T) {
	var s serials
	order := rand.New(rand.NewPCG(1, 2)).Perm(50)
	for i, n := range order {
		s = s.add(uint64(n))
		for other := range 51 {
			require.Equal(t, slices.Contains(order[:i+1], other), s.has(uint64(other)), "%d in %v", other, s)
		}
	}
	require.Equal(t, serials{{0, 49}}, s)
}
