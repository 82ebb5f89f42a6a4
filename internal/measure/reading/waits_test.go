package reading

import (
	"maps"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestWaitsAgreeWithAMap(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	check := func(model map[WorkerID]int64, got Waits) {
		first, count := WorkerID{random.IntN(3), random.IntN(50)}, random.IntN(50)
		var total, some int64
		for id, nanos := range model {
			if total += nanos; id.Pool == first.Pool && first.Index <= id.Index && id.Index < first.Index+count {
				some += nanos
			}
		}
		require.Equal(t, total, got.Total())
		require.Equal(t, some, got.On(first, count))
	}
	var waits Waits
	model := map[WorkerID]int64{}
	for range 500 {
		earlier, earlierModel, added := waits, maps.Clone(model), map[WorkerID]int64{}
		for range random.IntN(4) {
			id, nanos := WorkerID{random.IntN(3), random.IntN(50)}, random.Int64N(1000)
			if random.IntN(8) == 0 {
				id = External
			}
			model[id] += nanos
			added[id] += nanos
			waits = waits.With(id, model[id])
		}
		check(model, waits)
		check(added, waits.since(earlier))
		check(earlierModel, earlier)
	}
}
