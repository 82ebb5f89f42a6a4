package mesh_test

import (
	"context"
	"errors"
	"flag"
	"testing"
	"testing/synctest"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/sched/cluster/internal/jobtest"
	"github.com/spindle/spindle/sched/cluster/internal/mesh"
)

func TestMain(m *testing.M) {
	// The parallel tests mostly wait for failure times. The command line can still override this.
	if err := flag.Set("test.parallel", "32"); err != nil {
		panic(err)
	}
	testenv.RunWithoutLeaks(m)
}

// apart runs a heavy test beside the others, but in a process of its own, where it
// holds up none of their goroutines.
func apart(t *testing.T, test func(*testing.T)) {
	t.Parallel()
	outcome := testenv.NewChild(t, func() {
		if test(t); t.Failed() {
			t.FailNow()
		}
	}).Outcome(t)
	require.Zero(t, outcome.Status, outcome.Stdout+outcome.Stderr)
}

// onFakeClock runs a test whose jobs are all in memory. Its time passes only while every
// goroutine waits, so failure times cost nothing, and no load on the machine is a silence.
// It needs a process of its own, since the NATS client keeps timers in a global pool.
func onFakeClock(t *testing.T, test func(*testing.T)) {
	apart(t, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			t.Cleanup(func() { time.Sleep(time.Hour) }) // for the servers' last timers
			test(t)
		})
	})
}

func inMemory() jobtest.Option { return jobtest.InMemory(nil) }

func externalInMemory(t testing.TB) jobtest.Option {
	return jobtest.InMemory(jobtest.Server(t, server.Options{DontListen: true}))
}

func through(url string) jobtest.Option { return func(c *mesh.Config) { c.URL = url } }

func external(t testing.TB) jobtest.Option {
	return through(jobtest.Server(t, server.Options{}).ClientURL())
}

func only(rank int, option jobtest.Option) jobtest.Option {
	return func(c *mesh.Config) {
		if c.Rank == rank {
			option(c)
		}
	}
}

// noting copies the last locality's configuration.
func noting(to *mesh.Config) jobtest.Option { return func(c *mesh.Config) { *to = *c } }

func client(t testing.TB, url string, options ...nats.Option) *nats.Conn {
	t.Helper()
	conn, err := nats.Connect(url, append(options, nats.NoReconnect(), nats.Timeout(testenv.Patience))...)
	require.NoError(t, err)
	t.Cleanup(conn.Close)
	return conn
}

func next[T any](t testing.TB, c <-chan T) T {
	t.Helper()
	select {
	case v := <-c:
		return v
	case <-time.After(testenv.Patience):
		require.FailNow(t, "nothing came")
		panic("unreachable")
	}
}

func inbox(m *mesh.Mesh, c mesh.Channel) <-chan []byte {
	messages := make(chan []byte, 1<<14)
	m.Handle(c, func(_ int, message []byte) { messages <- message })
	return messages
}

// requireConnected sends a message each way between all pairs, on the Counters channel.
func requireConnected(t testing.TB, meshes ...*mesh.Mesh) {
	t.Helper()
	for _, to := range meshes {
		messages := inbox(to, mesh.Counters)
		for _, from := range meshes {
			require.NoError(t, from.Send(context.Background(), to.Rank(), mesh.Counters, []byte("hello")))
			require.Equal(t, "hello", string(next(t, messages)))
		}
	}
}

func awaitLoss(t testing.TB, m *mesh.Mesh, rank int) error {
	t.Helper()
	testenv.Await(t, "the loss", func() bool { return m.Lost(rank) != nil })
	return m.Lost(rank)
}

func requireBlames(t testing.TB, err error, rank int, reason string) {
	t.Helper()
	lost, ok := errors.AsType[*mesh.LostError](err)
	require.True(t, ok, "%v", err)
	require.ErrorIs(t, err, mesh.ErrLost)
	require.Equal(t, rank, lost.Rank, "%v", err)
	require.ErrorContains(t, err, reason)
}
