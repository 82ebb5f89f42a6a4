package jobtest

import (
	"context"
	"crypto/rand"
	"errors"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/config/parts"
	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/sched/cluster/internal/mesh"
)

// An Option changes each locality's configuration.
type Option func(*mesh.Config)

// FailureTime sets the time within which a frozen locality is declared lost.
// Without it that takes longer than any test. Kill needs no such time.
func FailureTime(d time.Duration) Option { return func(c *mesh.Config) { c.FailureTime = d } }

// Size sets a tunable of every path: "batch", "chunk", "window" or "flight".
func Size(name string, bytes int) Option {
	return func(c *mesh.Config) {
		for _, path := range []mesh.Path{mesh.InProcess, mesh.Embedded, mesh.External} {
			Setting("transport-"+string(path)+"-"+name, strconv.Itoa(bytes))(c)
		}
	}
}

// Setting adds to the settings.
func Setting(name, value string) Option {
	return func(c *mesh.Config) {
		if c.Settings == nil {
			c.Settings = parts.Values{}
		}
		c.Settings[name] = value
	}
}

var cables sync.Map // *mesh.Mesh to its *cable

// Job joins n localities. They are aborted when the test ends, unless they have left.
func Job(t testing.TB, n int, options ...Option) []*mesh.Mesh {
	t.Helper()
	meshes, errs := TryJob(t, n, options...)
	require.NoError(t, errors.Join(errs...))
	return meshes
}

// TryJob is Job for configurations that may be refused. It returns what each Join did.
func TryJob(t testing.TB, n int, options ...Option) ([]*mesh.Mesh, []error) {
	var (
		meshes, errs = make([]*mesh.Mesh, n), make([]error, n)
		secret       = rand.Text()
		address      string
		listening    = make(chan struct{})
		announce     = sync.OnceFunc(func() { close(listening) })
		group        sync.WaitGroup
	)
	for rank := range n {
		w := newCable()
		c := mesh.Config{Rank: rank, Size: n, Job: t.Name(), Secret: secret, Address: address, Wrap: w.wrap,
			JoinTime: testenv.Patience, FailureTime: 10 * testenv.Patience}
		c.Announce = func(url string) error {
			address = url
			announce()
			return nil
		}
		for _, option := range options {
			option(&c)
		}
		group.Go(func() {
			defer announce()
			if meshes[rank], errs[rank] = mesh.Join(context.Background(), c); errs[rank] == nil {
				cables.Store(meshes[rank], w)
			}
		})
		if c.URL == "" {
			<-listening
		}
	}
	group.Wait()
	t.Cleanup(func() {
		for _, m := range meshes {
			if m != nil {
				Thaw(m)
			}
		}
		for _, m := range meshes {
			if m != nil {
				m.Abort(errors.New("the test has ended"))
				cables.Delete(m)
			}
		}
	})
	return meshes, errs
}

// Leave makes every locality leave, and returns their errors.
func Leave(meshes []*mesh.Mesh) error {
	ctx, cancel := context.WithTimeout(context.Background(), testenv.Patience)
	defer cancel()
	errs := make([]error, len(meshes))
	var group sync.WaitGroup
	for i, m := range meshes {
		group.Go(func() { errs[i] = m.Leave(ctx) })
	}
	group.Wait()
	return errors.Join(errs...)
}

// Kill ends a locality, and drops what it has queued. The others learn of it
// without waiting for the failure time.
func Kill(m *mesh.Mesh) { m.Abort(errors.New("it was killed")) }

// Freeze stops everything to and from a locality, and tells nobody.
func Freeze(m *mesh.Mesh) { cableOf(m).setFrozen(true) }

// Thaw undoes Freeze.
func Thaw(m *mesh.Mesh) { cableOf(m).setFrozen(false) }

func cableOf(m *mesh.Mesh) *cable {
	w, _ := cables.Load(m)
	return w.(*cable)
}

// InMemory connects a job without sockets: to an existing server, or with nil to its own.
// Use it for one job.
func InMemory(existing *server.Server) Option {
	var shared atomic.Pointer[server.Server]
	shared.Store(existing)
	return func(c *mesh.Config) {
		if existing != nil {
			c.URL = "127.0.0.1:1" // never dialled
		}
		c.Pipe = func(embedded *server.Server) (net.Conn, error) {
			shared.CompareAndSwap(nil, embedded)
			return shared.Load().InProcessConn()
		}
	}
}
