package lock_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/lock"
)

func TestEveryValueArrivesOnceAndInOrder(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		const senders, receivers, each = 4, 3, 200
		type message struct{ sender, number int }
		for _, capacity := range []int{0, 1, 7} {
			ch := lock.NewChan[*message](capacity)
			var arrivals [senders][each]int
			end := p.begin(receivers, func(int) {
				var next [senders]int
				for m := range ch.All(t.Context()) {
					assert.GreaterOrEqual(t, m.number, next[m.sender])
					next[m.sender] = m.number + 1
					arrivals[m.sender][m.number]++
				}
			})
			p.parallel(senders, func(i int) {
				for number := range each {
					assert.NoError(t, ch.Send(t.Context(), &message{i, number}))
				}
			})
			ch.Close()
			end()
			for _, counts := range arrivals {
				require.Equal(t, slices.Repeat([]int{1}, each), counts[:])
			}
		}
	})
}

func TestCloseEndsEveryWait(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		empty, full := new(lock.Chan[int]), lock.NewChan[int](1)
		full.SetName("full")
		require.True(t, full.TrySend(7))
		endReceivers := p.queue("/waits", 3, func(int) {
			_, err := empty.Receive(t.Context())
			assert.ErrorIs(t, err, lock.ErrClosed)
		})
		endSenders := p.queue("/waits", 3, func(int) {
			assert.PanicsWithValue(t, `lock: send on closed channel "full"`, func() { _ = full.Send(t.Context(), 8) })
		})
		empty.Close()
		full.Close()
		endReceivers()
		endSenders()
		require.Equal(t, []int{7}, slices.Collect(full.All(t.Context())))
	})
}

func TestTryFormsMeetAWaiter(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		var there, back lock.Chan[int]
		end := p.queue("/waits", 1, func(int) {
			for n := range there.All(t.Context()) {
				assert.NoError(t, back.Send(t.Context(), n+1))
				break
			}
		})
		require.True(t, there.TrySend(1))
		testenv.Await(t, "the answer is offered", func() bool {
			n, err := back.TryReceive()
			return err == nil && n == 2
		})
		end()
		require.False(t, there.TrySend(1))
	})
}

func TestAChanAgreesWithAGoChannel(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		capacity := rapid.IntRange(0, 5).Draw(t, "capacity")
		ours, theirs, closed := lock.NewChan[int](capacity), make(chan int, capacity), false
		t.Repeat(map[string]func(*rapid.T){
			"send": func(t *rapid.T) {
				n := rapid.Int().Draw(t, "n")
				if closed {
					require.Panics(t, func() { ours.TrySend(n) })
					return
				}
				select {
				case theirs <- n:
					require.True(t, ours.TrySend(n))
				default:
					require.False(t, ours.TrySend(n))
				}
			},
			"receive": func(t *rapid.T) {
				got, err := ours.TryReceive()
				select {
				case want, ok := <-theirs:
					require.Equal(t, want, got)
					require.Equal(t, map[bool]error{false: lock.ErrClosed}[ok], err)
				default:
					require.ErrorIs(t, err, lock.ErrEmpty)
				}
			},
			"close": func(t *rapid.T) {
				if !closed && rapid.IntRange(0, 9).Draw(t, "odds") == 9 {
					ours.Close()
					close(theirs)
					closed = true
				}
			},
			"": func(t *rapid.T) { require.Equal(t, []int{len(theirs), capacity}, []int{ours.Len(), ours.Cap()}) },
		})
	})
}
