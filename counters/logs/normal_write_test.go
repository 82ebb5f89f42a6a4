package logs_test

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/counters/logs"
)

func TestNormalLinesAreTheSamplesOwnWhateverCameBefore(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	pick := func(texts ...string) string { return texts[r.IntN(len(texts))] }
	var got strings.Builder
	w := logs.NewWriter(&got, logs.Normal, logs.Options{})
	for range 500 {
		var samples []counters.Sample
		want := ""
		for range r.IntN(4) {
			s := counters.Sample{
				Name: pick("", tasks, wait+`a,"b`), Unit: pick("", "ns", `a,"b`),
				Sequence: r.IntN(3), Time: time.Duration(r.IntN(2)) * time.Second, Value: float64(r.IntN(40)) / 2,
			}
			samples, want = append(samples, s), want+s.String()+"\n"
		}
		got.Reset()
		require.NoError(t, w.Write(samples))
		require.Equal(t, want, got.String())
	}
}
