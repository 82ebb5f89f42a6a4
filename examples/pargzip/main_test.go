package main

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"os/exec"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/examples/pargzip/blockgzip"
	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/schedtest"
)

func compressed(t *testing.T, size int) (original []byte, packed *bytes.Buffer) {
	t.Helper()
	for i := 0; len(original) < size; i++ {
		original = append(original, bytes.Repeat(fmt.Appendf(nil, "line %d\n", i%97), 50)...)
	}
	ctx, _ := schedtest.New(t, sched.Workers(2))
	packed = new(bytes.Buffer)
	require.NoError(t, blockgzip.Compress(ctx, packed, iotest.HalfReader(bytes.NewReader(original[:size]))))
	return original[:size], packed
}

func TestRoundTrip(t *testing.T) {
	for _, size := range []int{0, 1, 1<<20 - 1, 1 << 20, 1<<20 + 1} {
		want, packed := compressed(t, size)
		r, err := gzip.NewReader(packed)
		require.NoError(t, err)
		got, err := io.ReadAll(r)
		require.NoError(t, err)
		require.True(t, bytes.Equal(want, got), "size %d", size)
	}
}

func TestGzipAcceptsTheOutput(t *testing.T) {
	if _, err := exec.LookPath("gzip"); err != nil {
		t.Skip("needs the program gzip")
	}
	want, packed := compressed(t, 5<<20+7)
	command := exec.CommandContext(t.Context(), "gzip", "-d")
	command.Stdin = packed
	got, err := command.Output()
	require.NoError(t, err)
	require.True(t, bytes.Equal(want, got))
}

func TestTruncatedInputIsAnError(t *testing.T) {
	ctx, _ := schedtest.New(t)
	require.ErrorIs(t, blockgzip.Compress(ctx, io.Discard, iotest.ErrReader(io.ErrUnexpectedEOF)), io.ErrUnexpectedEOF)
}

func TestArgumentsAreRefused(t *testing.T) {
	got := testenv.NewChild(t, main, "big.tar").Outcome(t)
	require.Equal(t, 1, got.Status)
	require.Contains(t, got.Stderr, "redirection")
}
