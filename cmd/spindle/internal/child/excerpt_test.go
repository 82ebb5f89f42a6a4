package child

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func TestAnExcerptKeepsBothEndsHoweverItIsWritten(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var e Excerpt
		all := ""
		for i, size := range rapid.SliceOfN(rapid.IntRange(1, 3000), 1, 6).Draw(t, "sizes") {
			piece := strings.Repeat(string(rune('a'+i)), size)
			n, err := e.Write([]byte(piece))
			require.NoError(t, err)
			require.Equal(t, size, n)
			all += piece
		}
		want := []string{all}
		if len(all) > headBytes+tailBytes {
			want = []string{all[:headBytes], "[...]", all[len(all)-tailBytes:]}
		}
		require.Equal(t, want, e.Lines())
	})
}
