package fifo

import (
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestKeepsOrderAcrossSegments(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var q Queue[int]
		put, taken := 0, 0
		size := rapid.IntRange(0, 300)
		t.Repeat(map[string]func(*rapid.T){
			"put": func(t *rapid.T) {
				for range size.Draw(t, "items") {
					q.Put(put)
					put++
				}
			},
			"take": func(t *rapid.T) {
				buffer := make([]int, size.Draw(t, "room"))
				n := q.TryTake(buffer)
				require.Equal(t, min(len(buffer), put-taken), n)
				for _, item := range buffer[:n] {
					require.Equal(t, taken, item)
					taken++
				}
			},
			"": func(t *rapid.T) { require.EqualValues(t, put-taken, q.Len()) },
		})
	})
}
