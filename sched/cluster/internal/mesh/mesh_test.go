package mesh_test

import (
	"bytes"
	"context"
	"errors"
	"hash/crc32"
	"math/rand/v2"
	"runtime"
	"sync"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/cluster/internal/jobtest"
	"github.com/spindle/spindle/sched/cluster/internal/mesh"
)

var noise = sync.OnceValue(func() []byte {
	b := make([]byte, 2<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(b)
	return b
})

// A script is the messages of one pair. Sender and receiver each play their own copy.
type script struct{ *rand.Rand }

func newScript(from, to int) script { return script{rand.New(rand.NewPCG(uint64(from), uint64(to)))} }

func (s script) next() (mesh.Channel, []byte) {
	limit := []int{1, 40, 40, 40, 40, 40, 300, 300, 3000, 70_000}[s.IntN(10)]
	if s.IntN(150) == 0 {
		limit = 1 << 20
	}
	start := s.IntN(1 << 20)
	return mesh.Channel(s.IntN(int(mesh.Channels))), noise()[start : start+s.IntN(limit)]
}

func TestMessagesArriveOnceAndInOrder(t *testing.T) {
	tiny := []jobtest.Option{jobtest.Size("batch", 256), jobtest.Size("chunk", 4000), jobtest.Size("window", 500), jobtest.Size("flight", 64<<10)}
	for name, c := range map[string]struct {
		options []jobtest.Option
		paths   [2]mesh.Path
	}{
		"usual":         {nil, [2]mesh.Path{mesh.InProcess, mesh.Embedded}},
		"tiny sizes":    {tiny, [2]mesh.Path{mesh.InProcess, mesh.Embedded}},
		"mixed sizes":   {[]jobtest.Option{only(1, tiny[2]), only(2, tiny[3])}, [2]mesh.Path{mesh.InProcess, mesh.Embedded}},
		"no pipe":       {[]jobtest.Option{jobtest.Setting("transport", "^in-process")}, [2]mesh.Path{mesh.Embedded, mesh.Embedded}},
		"small payload": {[]jobtest.Option{through(jobtest.Server(t, server.Options{MaxPayload: 16 << 10}).ClientURL())}, [2]mesh.Path{mesh.External, mesh.External}},
	} {
		t.Run(name, func(t *testing.T) {
			const n, each = 3, 200
			job := jobtest.Job(t, n, c.options...)
			require.Equal(t, c.paths, [2]mesh.Path{job[0].Path(), job[1].Path()})
			var arrived [n][n]int
			var senders, holders sync.WaitGroup
			for to, m := range job {
				scripts := [n]script{newScript(0, to), newScript(1, to), newScript(2, to)}
				for channel := range mesh.Channels {
					m.Handle(channel, func(from int, message []byte) {
						wantChannel, want := scripts[from].next()
						assert.True(t, channel == wantChannel && bytes.Equal(want, message), "message %d from %d to %d", arrived[from][to], from, to)
						if arrived[from][to]++; len(message)%3 == 0 {
							holders.Go(m.Hold(from, channel, message).Release)
						}
					})
				}
			}
			var want mesh.Volume
			for from, m := range job {
				for to := range n {
					senders.Go(func() {
						s := newScript(from, to)
						for i := range each {
							if channel, message := s.next(); i%4 == 0 {
								assert.NoError(t, m.Post(to, channel, message))
							} else {
								assert.NoError(t, m.Send(t.Context(), to, channel, message))
							}
						}
					})
					for s, i := newScript(from, to), 0; i < each && from != to; i++ {
						_, message := s.next()
						want.Parcels++
						want.Bytes += int64(len(message))
					}
				}
			}
			senders.Wait()
			require.NoError(t, jobtest.Leave(job))
			holders.Wait()

			var sent, received [4]int64
			for from, m := range job {
				require.Equal(t, [n]int{each, each, each}, arrived[from], "Leave waits for what was sent")
				traffic := m.Traffic()
				for sum, flow := range map[*[4]int64]mesh.Flow{&sent: traffic.Sent, &received: traffic.Received} {
					*sum = [4]int64{sum[0] + flow.Total().Parcels, sum[1] + flow.Total().Bytes, sum[2] + flow.Messages, sum[3] + flow.Bytes}
				}
				require.Zero(t, [5]int64{traffic.Queued, traffic.QueuedBytes, traffic.Held, traffic.Waiting, traffic.Refused})
			}
			require.Equal(t, sent, received)
			require.Equal(t, want, mesh.Volume{Parcels: sent[0], Bytes: sent[1]})
			require.Greater(t, sent[3], sent[1])
		})
	}
}

func TestAHugeMessageArrivesWhole(t *testing.T) { apart(t, sendHuge) }

func sendHuge(t *testing.T) {
	job := jobtest.Job(t, 3)
	message := bytes.Repeat(noise()[:1<<20+1], testenv.Scaled(80))
	messages := inbox(job[2], mesh.Actions)
	require.NoError(t, job[1].Send(t.Context(), 2, mesh.Actions, message))
	got := next(t, messages)
	require.Len(t, got, len(message))
	require.Equal(t, crc32.ChecksumIEEE(message), crc32.ChecksumIEEE(got))
	require.Greater(t, job[2].Traffic().Received.Messages, int64(len(message)>>20))
}

func TestBadCallsAreRefused(t *testing.T) {
	job := jobtest.Job(t, 2)
	require.EqualError(t, job[0].Post(2, mesh.Actions, nil), "there is no locality 2 in a job of 2")
	require.EqualError(t, job[0].Send(t.Context(), -1, mesh.Actions, nil), "there is no locality -1 in a job of 2")
	require.EqualError(t, job[0].Post(1, mesh.Channels, nil), "there is no channel 5")
	if !testenv.Slow() {
		require.ErrorIs(t, job[0].Post(1, mesh.Actions, make([]byte, mesh.MaxMessage+1)), mesh.ErrTooLarge)
	}
	requireConnected(t, job...)
}

func TestALoneMessageIsPublishedByItsSenderAndCostsNoOther(t *testing.T) {
	job := jobtest.Job(t, 3)
	job[2].Handle(mesh.Actions, func(from int, message []byte) { assert.NoError(t, job[2].Post(from, mesh.Actions, message)) })
	replies := inbox(job[1], mesh.Actions)
	before := job[1].Traffic().Sent
	require.NoError(t, job[1].Post(2, mesh.Actions, nil))
	require.EqualValues(t, 1, job[1].Traffic().Sent.Messages)
	for range 100 {
		next(t, replies)
		require.NoError(t, job[1].Post(2, mesh.Actions, nil))
	}
	next(t, replies)
	after := job[1].Traffic().Sent
	require.EqualValues(t, 101, after.Messages)
	require.Equal(t, before.Control, after.Control, "acknowledgements ride on the replies")
}

func TestManySendersNeverOverrunAFrozenReceiver(t *testing.T) {
	const n, each, size, flight = 9, 2000, 500, 128 << 10
	s := jobtest.Server(t, server.Options{MaxPayload: 64 << 10, MaxPending: 2 * flight})
	job := jobtest.Job(t, n, through(s.ClientURL()), jobtest.Size("flight", flight))
	requireConnected(t, job...)
	messages := inbox(job[0], mesh.Actions)
	jobtest.Freeze(job[0])
	var inFlight int64
	for _, m := range job[1:] {
		before := m.Traffic().Sent.Bytes
		for range each {
			require.NoError(t, m.Post(0, mesh.Actions, noise()[:size]))
		}
		traffic := m.Traffic()
		require.Greater(t, traffic.Queued, int64(each*9/10))
		require.Equal(t, traffic.Queued*size, traffic.QueuedBytes)
		inFlight += traffic.Sent.Bytes - before
	}
	require.LessOrEqual(t, inFlight, int64(flight*5/4))
	jobtest.Thaw(job[0])
	for range (n - 1) * each {
		next(t, messages)
	}
	require.Zero(t, s.NumSlowConsumers())
	require.Less(t, job[1].Traffic().Sent.Messages, int64(each/4), "what waits is batched")
}

func TestHeldCreditStopsTheSenderOnThatChannelOnly(t *testing.T) {
	for name, to := range map[string]int{"another": 0, "itself": 1} {
		t.Run(name, func(t *testing.T) {
			job := jobtest.Job(t, 2, jobtest.Size("window", 10_000))
			sender, receiver, message := job[1], job[to], make([]byte, 1000)
			credits := make(chan mesh.Credit, 100)
			receiver.Handle(mesh.Actions, func(from int, message []byte) { credits <- receiver.Hold(from, mesh.Actions, message) })
			for range 10 {
				require.NoError(t, sender.Send(t.Context(), to, mesh.Actions, message))
			}
			requireConnected(t, job...)
			require.Len(t, credits, 10)

			gaveUp := errors.New("gave up")
			ctx, cancel := context.WithCancelCause(t.Context())
			cancel(gaveUp)
			require.ErrorIs(t, sender.Send(ctx, to, mesh.Actions, message), gaveUp)

			// With one worker, the root goes on only if the task that waits is suspended.
			rt, err := sched.New(sched.Workers(1))
			require.NoError(t, err)
			defer rt.Close()
			require.NoError(t, rt.Run(t.Context(), func(root *sched.Task) error {
				root.Apply(func(*sched.Task) {
					for to != 1 && sender.Traffic().Waiting == 0 { // a spare worker may come early
						runtime.Gosched()
					}
					(<-credits).Release()
				})
				return sender.Send(root.Context(), to, mesh.Actions, message)
			}))
			require.NoError(t, jobtest.Leave(job))
			require.Len(t, credits, 10, "the message that gave up was not sent")
			if to != 1 {
				traffic := sender.Traffic()
				require.EqualValues(t, 2, traffic.Waits)
				require.Positive(t, traffic.WaitTime)
				require.EqualValues(t, 10, receiver.Traffic().Held)
			}
		})
	}
}

func TestWhatComesBeforeTheHandlerIsKeptAndBounded(t *testing.T) {
	job := jobtest.Job(t, 2, jobtest.Size("window", 1000))
	done := make(chan error)
	go func() {
		var err error
		for i := range 100 {
			err = errors.Join(err, job[1].Send(t.Context(), 0, mesh.Windows, []byte{byte(i)}))
		}
		done <- err
	}()
	testenv.Await(t, "a full window", func() bool { return job[1].Traffic().Waiting == 1 && job[0].Traffic().Held == 16 })
	waited := job[1].Traffic().WaitTime
	testenv.Await(t, "the wait in progress to count", func() bool { return job[1].Traffic().WaitTime > waited })
	messages := inbox(job[0], mesh.Windows)
	for i := range 100 {
		require.Equal(t, []byte{byte(i)}, next(t, messages))
	}
	require.NoError(t, next(t, done))
}

func TestLeavingWaitsForAllAndLeavesNothing(t *testing.T) {
	defer testenv.AwaitNoLeaks(t, goleak.IgnoreCurrent())
	job := jobtest.Job(t, 3)
	left := make(chan error)
	for _, m := range job[:2] {
		m.OnLost(func(rank int, _ error) { t.Error("lost", rank) })
		go func() { left <- m.Leave(t.Context()) }()
	}
	requireConnected(t, job...)
	require.NoError(t, job[0].Err())
	require.NoError(t, errors.Join(job[2].Leave(t.Context()), next(t, left), next(t, left)))
	for _, m := range job {
		require.ErrorIs(t, m.Err(), mesh.ErrLeft)
		require.ErrorIs(t, m.Post(0, mesh.Job, nil), mesh.ErrLeft)
		require.NoError(t, m.Lost(1))
		require.NoError(t, m.Leave(t.Context()))
	}
}

func TestLeavingGivesUpWithItsContext(t *testing.T) {
	job := jobtest.Job(t, 2)
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	require.ErrorIs(t, job[1].Leave(ctx), context.Canceled)
	requireBlames(t, awaitLoss(t, job[0], 1), 1, "gave up waiting")
	require.NoError(t, job[0].Leave(t.Context()))
}

func TestAJobOfOneStartsNothing(t *testing.T) {
	before := goleak.IgnoreCurrent()
	m, err := mesh.Join(t.Context(), mesh.Config{Size: 1})
	require.NoError(t, err)
	requireConnected(t, m)
	testenv.AwaitNoLeaks(t, before)
	require.Zero(t, m.Traffic())
	require.NoError(t, m.Leave(t.Context()))
	m.Abort(nil)
	require.ErrorIs(t, m.Err(), mesh.ErrLeft)
}
