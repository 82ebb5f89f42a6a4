package main

import (
	"io"
	"slices"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spindle/spindle/internal/machine"
)

func TestLocalitiesGetWholeCoresWhileThereAreEnough(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		threads := rapid.SliceOfN(rapid.IntRange(1, 4), 1, 12).Draw(t, "threads of each core")
		var cpus []machine.CPU
		coreOf := map[int]int{}
		for core, count := range threads {
			for thread := range count {
				id := 3 + core + 100*thread
				cpus, coreOf[id] = append(cpus, machine.CPU{ID: id, Core: core}), core
			}
		}
		n := rapid.IntRange(1, 2*len(cpus)).Draw(t, "localities")
		masks, remark := divide(cpus, n)
		require.Len(t, masks, n)
		require.Equal(t, n > len(threads), remark != "", remark)
		require.Equal(t, n > len(cpus), strings.Contains(remark, "CPU"), remark)

		users, owners := map[int]int{}, map[int]int{}
		for rank, mask := range masks {
			require.NotEmpty(t, mask)
			for _, id := range mask {
				require.Contains(t, coreOf, id)
				users[id]++
				require.LessOrEqual(t, users[id], (n+len(cpus)-1)/len(cpus))
				if owner, taken := owners[coreOf[id]]; taken && n <= len(threads) {
					require.Equal(t, owner, rank, "a core is split")
				}
				owners[coreOf[id]] = rank
			}
		}
		require.Len(t, owners, len(threads), "a core is idle")
		if n <= len(threads) {
			require.Len(t, users, len(cpus))
		}
	})
}

func TestLinesStayWholeHoweverTheyArrive(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var out strings.Builder
		var want []string
		c := newConsole(&out, io.Discard)
		for _, tag := range []string{"[0] ", "[1] ", "[2] "} {
			text := rapid.StringMatching(`[ab\n]{0,40}`).Draw(t, tag)
			for line := range strings.Lines(text) {
				want = append(want, tag+strings.TrimSuffix(line, "\n"))
			}
			var r io.Reader = strings.NewReader(text)
			if rapid.Bool().Draw(t, "in bytes") {
				r = iotest.OneByteReader(r)
			}
			c.copying.Go(func() { c.copy(&source{c.stdout, tag}, r) })
		}
		require.NoError(t, c.close())
		got := strings.FieldsFunc(out.String(), func(r rune) bool { return r == '\n' })
		slices.SortStableFunc(got, func(a, b string) int { return strings.Compare(a[:4], b[:4]) })
		require.Equal(t, strings.Join(want, "\n"), strings.Join(got, "\n"))
	})
}

func TestALoneWritersBytesAreUnchanged(t *testing.T) {
	var out strings.Builder
	c, text := newConsole(&out, io.Discard), "\x00\xff\r\n"+strings.Repeat("x", longestLine+100_000)
	c.copy(&source{to: c.stdout}, strings.NewReader(text))
	require.NoError(t, c.close())
	require.True(t, text == out.String())
}

func TestRunRefusesBadUsage(t *testing.T) {
	for message, args := range map[string][]string{
		"name the program": {"run", "-n", "2"},
		"as in -n 4":       {"run", "absent"},
		"from 1 to 1024":   {"run", "-n", "0", "absent"},
		"--grace=-1s":      {"run", "-n", "1", "--grace=-1s", "absent"},
	} {
		_, stderr := invoke(t, args...).expect(t, statusUsage)
		require.Contains(t, stderr, message)
	}
	_, stderr := invoke(t, "run", "-n", "2", "--", "./absent").expect(t, statusNotFound)
	require.Contains(t, stderr, `cannot run "./absent"`)
}
