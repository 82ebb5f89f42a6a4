package plain

import (
	"bytes"
	"compress/gzip"
	"io"
	"testing"

	"github.com/stretchr/testify/require"
)

func TestCompress(t *testing.T) {
	want, packed := bytes.Repeat([]byte("warp and weft\n"), 200_000), new(bytes.Buffer)
	require.NoError(t, Compress(t.Context(), packed, bytes.NewReader(want)))
	r, err := gzip.NewReader(packed)
	require.NoError(t, err)
	got, err := io.ReadAll(r)
	require.NoError(t, err)
	require.True(t, bytes.Equal(want, got))
}

func TestCount(t *testing.T) {
	const dir = "../../../examples/wordcount/testdata/"
	shards, err := Count(t.Context(), []string{dir + "a.txt", dir + "b.txt"})
	require.NoError(t, err)
	warps := 0
	for i := range shards {
		warps += shards[i].Counts["warp"]
	}
	require.Equal(t, 3, warps)
}

func TestLongestChain(t *testing.T) {
	graph := map[string][]string{"app": {"c", "a"}, "a": {"b"}, "b": {"c"}}
	imports := func(path string) ([]string, error) { return graph[path], nil }
	chain, err := LongestChain("app", imports)
	require.NoError(t, err)
	require.Equal(t, []string{"app", "a", "b", "c"}, chain)
	graph["c"] = []string{"a"}
	_, err = LongestChain("app", imports)
	require.ErrorContains(t, err, "cycle")
}
