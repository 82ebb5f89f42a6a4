package measure

import (
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

func TestSitesAreUnbiasedAndWithinBudget(t *testing.T) {
	const spans, apart = 2_000_000, int64(10 * time.Microsecond)
	for _, short := range []int64{500, int64(time.Second)} {
		var s Sites
		var now, samples int64
		for i := range spans {
			site, span := "often", short
			if now += apart; i%10 == 0 {
				site, span = "seldom", 27*short
			}
			if weight := s.Sample(span, now); weight > 0 {
				s.Add(site, weight)
				samples++
			}
		}
		require.InEpsilon(t, spans*9/10*short, s.read()["often"], 0.15)
		require.InEpsilon(t, spans/10*27*short, s.read()["seldom"], 0.15)
		require.LessOrEqual(t, samples, now/siteEvery+freeSites+maxLevel)
	}
}

func TestSitesAreBoundedAndReadingsNeverChange(t *testing.T) {
	var s Sites
	s.Add("look at me.go:1", 5)
	first := s.read()
	for line := range 100 {
		s.Add("a.go:"+strconv.Itoa(line), 1)
	}
	require.Equal(t, map[string]int64{"look_at_me.go:1": 5}, first)
	require.Len(t, s.read(), MaxSites+1)
	require.EqualValues(t, 100-(MaxSites-1), s.read()[Overflow])
}
