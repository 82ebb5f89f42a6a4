package span

import (
	"testing"

	"github.com/stretchr/testify/require"
)

type fakeThread struct{ delay, asked int64 }

func (t *fakeThread) Delay() int64 {
	t.asked++
	return t.delay
}

func TestOnlyTheDelayInsideAnIntervalIsLeftOut(t *testing.T) {
	const us = 1000
	var (
		now    int64
		thread Thread
	)
	d := delay{current: func() Thread { return thread }}
	interval := func(on *fakeThread, length, delayed int64) int64 {
		start := d.begin(func() int64 { return now })
		now += length * us
		on.delay += delayed * us
		return d.within(start, now) / us
	}
	first, second := &fakeThread{delay: 7000 * us}, new(fakeThread)
	require.Zero(t, interval(first, 5000, 2000), "unpinned")
	thread = first
	require.EqualValues(t, 2000, interval(first, 5000, 2000))

	first.asked = 0
	require.Zero(t, interval(first, 100, 100))
	require.Zero(t, first.asked, "a short interval costs no system call")
	require.EqualValues(t, 300, interval(first, 1000, 300), "less what came before it")

	now, first.delay = now+9000*us, first.delay+8000*us
	require.Zero(t, interval(first, 1000, 0), "the delay fell between intervals")
	thread = second
	require.EqualValues(t, 400, interval(second, 1000, 400), "it has moved")
}
