package main

import (
	"bytes"
	"slices"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/sched"
)

func TestAllFormsAgree(t *testing.T) {
	for _, j := range jobs {
		t.Run(j.name, func(t *testing.T) {
			spindle, err := j.prepare(true)
			require.NoError(t, err)
			require.Len(t, spindle.plain, len(j.plain))
			require.NoError(t, sched.Run(t.Context(), spindle.spindle))
			for i, name := range j.plain {
				plain, err := j.prepare(true)
				require.NoError(t, err)
				require.NoError(t, plain.plain[i]())
				require.Equal(t, plain.result(), spindle.result(), name)
			}
		})
	}
}

func TestSuffixesAreSorted(t *testing.T) {
	text := append(bytes.Repeat([]byte("abracadabra"), 100), bytes.Repeat([]byte("a"), 100)...)
	all := newSuffixRange(text)
	want := slices.SortedFunc(slices.Values(all.starts), func(a, b int32) int { return bytes.Compare(text[a:], text[b:]) })
	all.sort()
	require.Equal(t, want, all.starts)
}
