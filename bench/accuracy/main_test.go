package main

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestEachMixFindsItsCounters(t *testing.T) {
	for _, m := range mixes {
		readings, err := m.read(m.size / 30)
		require.NoError(t, err, m.name)
		require.NotEmpty(t, readings, m.name)
		for _, r := range readings {
			if strings.Contains(r.Counter, "/count/") {
				require.Equal(t, r.Truth, r.Read, m.name)
			}
		}
	}
}

func TestTheMedianIsJudged(t *testing.T) {
	for _, c := range []struct {
		read  []float64
		holds bool
	}{{[]float64{10, 109, 300}, true}, {[]float64{100, 111, 111}, false}, {[]float64{100, 89, 89}, false}} {
		var readings []reading
		for _, value := range c.read {
			readings = append(readings, reading{"c", value, 100, 0.1})
		}
		line, holds := judge(readings)
		require.Equal(t, c.holds, holds, line)
	}
}
