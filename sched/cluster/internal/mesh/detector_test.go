package mesh_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/cluster/internal/jobtest"
	"github.com/spindle/spindle/sched/cluster/internal/mesh"
)

// quick is the failure time of the tests that need real sockets or signals, which wait it
// out together. The detector sits out a stall of the whole process, and this leaves one
// thread two seconds to lag, or four in a slow build.
var quick = map[bool]time.Duration{false: 3 * time.Second, true: 6 * time.Second}[testenv.Slow()]

func losses(m *mesh.Mesh) <-chan string {
	c := make(chan string, 2*m.Size())
	m.OnLost(func(rank int, cause error) { c <- fmt.Sprint(rank, ": ", cause) })
	return c
}

func TestSurvivorsAgreeOnLossesAndGoOn(t *testing.T) {
	job := jobtest.Job(t, 6, jobtest.Size("window", 1))
	require.NoError(t, job[1].Send(t.Context(), 3, mesh.Actions, nil))
	blocked := make(chan error)
	go func() { blocked <- job[1].Send(t.Context(), 3, mesh.Actions, nil) }()
	testenv.Await(t, "the sender to wait", func() bool { return job[1].Traffic().Waiting == 1 })
	first := losses(job[0])
	for _, m := range job[3:] {
		go m.Abort(errors.New("out of luck"))
	}
	requireBlames(t, next(t, blocked), 3, "locality 3 is lost: out of luck")
	want := []string{next(t, first), next(t, first), next(t, first)}
	for _, m := range job[1:3] {
		late := losses(m)
		require.Equal(t, want, []string{next(t, late), next(t, late), next(t, late)})
		requireBlames(t, m.Post(4, mesh.Actions, nil), 4, "out of luck")
	}
	requireConnected(t, job[:3]...)
	require.NoError(t, jobtest.Leave(job[:3]))
	requireBlames(t, job[3].Leave(t.Context()), 3, "out of luck")
}

func TestTheLossOfLocality0EndsTheJob(t *testing.T) {
	job := jobtest.Job(t, 3, external(t))
	heard := losses(job[2])
	job[0].Abort(errors.New(strings.Repeat("<", 1<<20)))
	next(t, job[2].Done())
	requireBlames(t, job[2].Err(), 0, "<<<...")
	require.Equal(t, []string{fmt.Sprint("0: ", job[2].Err()), fmt.Sprint("1: ", job[2].Err())}, []string{next(t, heard), next(t, heard)})
	require.Equal(t, job[2].Err(), job[2].Leave(t.Context()))
	require.Empty(t, heard)
}

func TestAClosedConnectionIsALoss(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		job := jobtest.Job(t, 3, inMemory())
		job[2].HangUp()
		requireBlames(t, awaitLoss(t, job[1], 2), 2, "its connection has closed")

		job = jobtest.Job(t, 2, inMemory())
		job[0].HangUp()
		requireBlames(t, awaitLoss(t, job[1], 0), 0, "")
	})
}

func TestACutOffLocalityIsLostAndBlamesNobodyInTheEyesOfOthers(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		job := jobtest.Job(t, 3, inMemory(), jobtest.FailureTime(mesh.DefaultFailureTime))
		job[2].Handle(mesh.Actions, func(int, []byte) { t.Error("a lost locality has acted") })
		job[1].Handle(mesh.Actions, func(int, []byte) { t.Error("a lost locality was heard") })
		jobtest.Freeze(job[2])
		require.NoError(t, job[1].Post(2, mesh.Actions, nil))
		require.NoError(t, job[2].Post(1, mesh.Actions, nil))
		for _, m := range job[:2] {
			requireBlames(t, awaitLoss(t, m, 2), 2, "")
		}
		jobtest.Thaw(job[2])
		next(t, job[2].Done())
		requireConnected(t, job[:2]...)
		require.NoError(t, jobtest.Leave(job[:2]))
	})
}

func TestACutOffLocality0IsLostToAllAndToItself(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		job := jobtest.Job(t, 3, externalInMemory(t), only(0, jobtest.FailureTime(mesh.DefaultFailureTime)))
		jobtest.Freeze(job[0])
		for _, m := range job {
			next(t, m.Done())
			requireBlames(t, m.Err(), 0, "has heard nothing from")
		}
	})
}

func TestALostServerEndsEveryLocality(t *testing.T) {
	s := jobtest.Server(t, server.Options{})
	job := jobtest.Job(t, 3, through(s.ClientURL()))
	address := s.Addr().String()
	s.Shutdown()
	for _, m := range job {
		next(t, m.Done())
		requireBlames(t, m.Err(), m.Rank(), "its connection to the NATS server at "+address)
	}
}

func TestTheDeathOfAClusterNodeLosesItsLocalities(t *testing.T) {
	t.Parallel()
	var nodes []*server.Server
	var urls, routes []string
	for i := range 3 {
		options := server.Options{ServerName: fmt.Sprint("node", i), Cluster: server.ClusterOpts{Name: "test", Host: "127.0.0.1", Port: server.RANDOM_PORT, PoolSize: -1}}
		if i > 0 {
			options.Routes = server.RoutesFromStr(strings.Join(routes, ","))
		}
		nodes = append(nodes, jobtest.Server(t, options))
		urls, routes = append(urls, nodes[i].ClientURL()), append(routes, "nats://"+nodes[i].ClusterAddr().String())
	}
	for _, node := range nodes {
		testenv.Await(t, "the routes", func() bool { return node.NumRemotes() == 2 })
	}
	job := jobtest.Job(t, 5, through(strings.Join(urls, ", ")), only(0, jobtest.FailureTime(quick)))
	requireConnected(t, job...)
	require.Equal(t, 1, nodes[2].NumClients())
	nodes[2].Shutdown()
	survivors := []*mesh.Mesh{job[0], job[1], job[3], job[4]}
	for _, m := range job {
		requireBlames(t, awaitLoss(t, m, 2), 2, "")
	}
	requireConnected(t, survivors...)
	require.NoError(t, jobtest.Leave(survivors))
}

// A leakyConn drops the messages for one subject, while left is positive. Each
// Write is one whole message.
type leakyConn struct {
	net.Conn
	subject string
	left    *atomic.Int64
}

func (c leakyConn) Write(p []byte) (int, error) {
	if bytes.HasPrefix(p, []byte("PUB "+c.subject+" ")) && c.left.Add(-1) >= 0 {
		return len(p), nil
	}
	return c.Conn.Write(p)
}

func leaking(from, to int, left *atomic.Int64) jobtest.Option {
	return only(from, func(c *mesh.Config) {
		c.Wrap = func(conn net.Conn) net.Conn { return leakyConn{conn, mesh.LinkSubject(*c, to), left} }
	})
}

func TestABrokenLinkLosesOneOfItsEnds(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		name                  string
		from, to, lost, posts int
		dropped               int64
		reason                string
	}{
		{"a gap", 1, 2, 1, 2, 1, "messages from locality 1 to locality 2 have gone missing"},
		{"a gap at the end", 1, 2, 1, 1, 1, "messages from locality 1 to locality 2 have gone missing"},
		{"a gap from locality 0", 0, 2, 2, 2, 1, "messages from locality 0 to locality 2 have gone missing"},
		{"no more messages", 1, 2, 2, 1, 1 << 30, "locality 2 has taken no message from locality 1"},
	} {
		t.Run(c.name, func(t *testing.T) {
			onFakeClock(t, func(t *testing.T) {
				var left atomic.Int64
				options := []jobtest.Option{inMemory(), leaking(c.from, c.to, &left)}
				if c.posts == 1 { // a second would show the gap without any tick
					options = append(options, jobtest.FailureTime(mesh.DefaultFailureTime))
				}
				job := jobtest.Job(t, 3, options...)
				job[c.to].Handle(mesh.Actions, func(int, []byte) { t.Error("a message has come out of order") })
				left.Store(c.dropped)
				for range c.posts {
					_ = job[c.from].Post(c.to, mesh.Actions, make([]byte, 100_000)) // the loss may be known already
				}
				for _, m := range job {
					requireBlames(t, awaitLoss(t, m, c.lost), c.lost, c.reason)
				}
				require.NoError(t, job[0].Lost(3-c.lost))
			})
		})
	}
}

// In a cluster, a subscription may not have reached every node when the job starts.
func TestALinkOnAnExistingServerSurvivesTheLossOfItsFirstFrames(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		var left atomic.Int64
		left.Store(1)
		job := jobtest.Job(t, 3, externalInMemory(t), leaking(1, 2, &left), jobtest.FailureTime(mesh.DefaultFailureTime))
		messages := inbox(job[2], mesh.Actions)
		require.NoError(t, job[1].Post(2, mesh.Actions, []byte("first")))
		require.Equal(t, "first", string(next(t, messages)))
		require.Negative(t, left.Load())
	})
}

func TestCreditThatGoesMissingIsAskedForAgain(t *testing.T) {
	t.Parallel()
	for name, dropped := range map[string]int64{"once": 1, "always": 1 << 30} {
		t.Run(name, func(t *testing.T) {
			onFakeClock(t, func(t *testing.T) {
				var left atomic.Int64
				job := jobtest.Job(t, 3, inMemory(), leaking(2, 1, &left), jobtest.Size("window", 1), jobtest.FailureTime(mesh.DefaultFailureTime))
				credits, greetings := make(chan mesh.Credit, 2), job[1].Traffic().Received.Control
				job[2].Handle(mesh.Actions, func(from int, message []byte) { credits <- job[2].Hold(from, mesh.Actions, message) })
				require.NoError(t, job[1].Send(t.Context(), 2, mesh.Actions, nil))
				credit := next(t, credits)
				testenv.Await(t, "the acknowledgement", func() bool { return job[1].Traffic().Received.Control > greetings })
				left.Store(dropped)
				credit.Release()

				sent := make(chan error, 1)
				go func() { sent <- job[1].Send(t.Context(), 2, mesh.Actions, nil) }()
				if err := next(t, sent); dropped == 1 {
					require.NoError(t, err)
					require.Negative(t, left.Load())
				} else {
					require.ErrorIs(t, err, mesh.ErrLost)
				}
			})
		})
	}
}

// outlast waits until any silence that has begun would have been declared.
func outlast(t *testing.T, job []*mesh.Mesh) {
	m := job[1]
	until := m.Traffic().Sent.Heartbeats + 11
	testenv.Await(t, "the failure time", func() bool { return m.Traffic().Sent.Heartbeats >= until || m.Err() != nil })
}

func TestALocalityThatIsBehindNeitherBlamesNorIsBlamed(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		job := jobtest.Job(t, 4, inMemory(), jobtest.FailureTime(mesh.DefaultFailureTime))
		var hurry atomic.Bool
		defer hurry.Store(true)
		job[2].Handle(mesh.Actions, func(int, []byte) {
			if !hurry.Load() {
				time.Sleep(mesh.DefaultFailureTime / 100) // the work itself
			}
		})
		for range 150 {
			require.NoError(t, job[1].Post(2, mesh.Actions, noise()[:40_000]))
		}
		testenv.Await(t, "the backlog", func() bool { return job[1].Traffic().Queued == 0 && job[2].Traffic().Received.Messages > 3 })
		require.NoError(t, job[3].Post(2, mesh.Job, nil))
		require.NoError(t, job[2].Post(3, mesh.Job, nil))
		outlast(t, job)
		hurry.Store(true)
		require.NoError(t, jobtest.Leave(job))
	})
}

// A narrowConn reads at a rate at which a link's share takes three failure times, while slow is set.
type narrowConn struct {
	net.Conn
	slow *atomic.Bool
}

func (c narrowConn) Read(p []byte) (int, error) {
	if c.slow.Load() {
		p = p[:min(len(p), 28<<10)]
		time.Sleep(mesh.DefaultFailureTime / 100) // the wire itself
	}
	return c.Conn.Read(p)
}

func TestHeartbeatsThatAreStuckBehindBulkLoseNobody(t *testing.T) {
	t.Parallel()
	for _, to := range []int{0, 2} {
		t.Run(fmt.Sprint("to ", to), func(t *testing.T) {
			onFakeClock(t, func(t *testing.T) {
				var slow atomic.Bool
				job := jobtest.Job(t, 3, inMemory(), jobtest.FailureTime(mesh.DefaultFailureTime), jobtest.Size("chunk", 32<<10), only(to, func(c *mesh.Config) {
					c.Wrap = func(conn net.Conn) net.Conn { return narrowConn{conn, &slow} }
				}))
				messages := inbox(job[to], mesh.Actions)
				slow.Store(true)
				for range 4 {
					require.NoError(t, job[1].Post(to, mesh.Actions, noise()))
				}
				outlast(t, job)
				slow.Store(false)
				require.NoError(t, jobtest.Leave(job))
				require.Len(t, messages, 4)
			})
		})
	}
}

func TestALocalityThatIsHeldUpByItsOwnMessageBlamesNobody(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		job := jobtest.Job(t, 3, inMemory(), jobtest.FailureTime(mesh.DefaultFailureTime))
		held := make(chan struct{})
		ctx, release := context.WithCancel(t.Context())
		job[1].Handle(mesh.Actions, func(int, []byte) {
			close(held)
			<-ctx.Done()
		})
		require.NoError(t, job[1].Post(1, mesh.Actions, nil))
		next(t, held)
		require.NoError(t, job[1].Post(2, mesh.Job, nil))
		outlast(t, job)
		release()
		require.NoError(t, jobtest.Leave(job))
	})
}

func TestTheShutdownWaitsForASlowWire(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		job := jobtest.Job(t, 2, inMemory())
		heard := job[0].Traffic().Received.Control
		left := make(chan error, 2)
		go func() { left <- job[1].Leave(t.Context()) }()
		testenv.Await(t, "the notice", func() bool { return job[0].Traffic().Received.Control > heard })
		jobtest.Freeze(job[0])
		go func() { left <- job[0].Leave(t.Context()) }()
		time.Sleep(2 * time.Second) // the delay itself, beyond what a failing locality would wait
		jobtest.Thaw(job[0])
		require.NoError(t, errors.Join(next(t, left), next(t, left)))
	})
}

func TestHeartbeatsAreFewAndGetPastBusyWorkersAndBulk(t *testing.T) {
	apart(t, beatUnderLoad)
}

func beatUnderLoad(t *testing.T) {
	const n, heartbeats = 8, 9
	start := time.Now()
	job := jobtest.Job(t, n, jobtest.FailureTime(quick))
	rt, err := sched.New(sched.Workers(runtime.NumCPU()))
	require.NoError(t, err)
	defer rt.Close()
	job[0].Handle(mesh.Actions, func(int, []byte) {})
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	for range runtime.NumCPU() {
		require.NoError(t, rt.Apply(func(*sched.Task) {
			for ctx.Err() == nil {
				testenv.Burn(time.Millisecond)
			}
		}))
	}
	for job[0].Traffic().Sent.Heartbeats < heartbeats {
		require.NoError(t, job[1].Send(ctx, 0, mesh.Actions, noise()))
	}
	cancel()
	require.NoError(t, jobtest.Leave(job))
	ticks := int64(time.Since(start) / (quick / 10))
	for _, m := range job {
		require.NoError(t, job[0].Lost(m.Rank()))
	}
	// A stall adds a question and an answer each way, and takes at least three ticks.
	idle := job[n-1].Traffic()
	require.LessOrEqual(t, idle.Sent.Heartbeats, 3*ticks)
	require.LessOrEqual(t, idle.Received.Heartbeats, 3*ticks)
	require.Positive(t, idle.Received.Heartbeats)
	require.Zero(t, idle.Sent.Messages+idle.Received.Messages)
}
