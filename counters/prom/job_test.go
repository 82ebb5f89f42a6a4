package prom

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/measure/reading"
)

func TestEverySeriesOfAJobTellsItsLocality(t *testing.T) {
	member := func(locality int, n int64) *reading.Process {
		return &reading.Process{
			Locality: locality, Localities: 3, Network: &reading.Network{Sent: reading.Flow{Parcels: n}},
			Pools: []reading.Pool{{Name: "default", Workers: []reading.Worker{{Tasks: n}}}},
			Locks: []reading.Lock{{Name: "queue", Acquired: n}},
			Users: []reading.User{{UserInfo: &reading.UserInfo{Name: "rows"}, Whole: n}},
		}
	}
	job := member(2, 7).With([]*reading.Process{member(0, 5), {Locality: 1, Absent: "it was killed"}})
	families := scrape(t, func() *counters.Snapshot { return reading.Seal[counters.Snapshot](job) })
	for _, name := range []string{"tasks_finished", "lock_acquisitions", "parcels_sent", "user_rows"} {
		assert.Equal(t, map[string]float64{"0": 5, "2": 7}, sumBy(families["spindle_"+name+"_total"], "locality"), name)
	}
	for name, family := range families {
		assert.NotContains(t, sumBy(family, "locality"), "", name)
	}
}
