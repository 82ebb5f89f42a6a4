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

func TestOnlyTheDelayInsideAStretchIsLeftOut(t *testing.T) {
	const us = 1000
	var (
		now    int64
		thread Thread
	)
	d := delay{current: func() Thread { return thread }}
	stretch := func(on *fakeThread, length, delayed int64) int64 {
		start := d.begin(func() int64 { return now })
		now += length * us
		on.delay += delayed * us
		return d.within(start, now) / us
	}
	first, second := &fakeThread{delay: 7000 * us}, new(fakeThread)
	require.Zero(t, stretch(first, 5000, 2000), "unpinned")
	thread = first
	require.EqualValues(t, 2000, stretch(first, 5000, 2000))

	first.asked = 0
	require.Zero(t, stretch(first, 100, 100))
	require.Zero(t, first.asked, "a short stretch costs no system call")
	require.EqualValues(t, 300, stretch(first, 1000, 300), "less what came before it")

	now, first.delay = now+9000*us, first.delay+8000*us
	require.Zero(t, stretch(first, 1000, 0), "the delay fell between stretches")
	thread = second
	require.EqualValues(t, 400, stretch(second, 1000, 400), "it has moved")
}
