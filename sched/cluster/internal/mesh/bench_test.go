package mesh_test

import (
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/sched/cluster/internal/jobtest"
	"github.com/spindle/spindle/sched/cluster/internal/mesh"
)

func onEachPath(b *testing.B, run func(b *testing.B, job []*mesh.Mesh)) {
	b.ReportAllocs()
	for path, option := range map[mesh.Path]jobtest.Option{
		mesh.InProcess: through(""), mesh.Embedded: jobtest.Setting("transport", "embedded"), mesh.External: external(b),
	} {
		b.Run(string(path), func(b *testing.B) { run(b, jobtest.Job(b, 2, option)) })
	}
}

func bare(b *testing.B, handle nats.MsgHandler) *nats.Conn {
	url := jobtest.Server(b, server.Options{}).ClientURL()
	receiver := client(b, url)
	require.NoError(b, must(receiver.Subscribe("s", handle)).SetPendingLimits(-1, -1))
	require.NoError(b, receiver.Flush())
	return client(b, url)
}

func BenchmarkRoundTrip(b *testing.B) {
	message := make([]byte, 32)
	b.Run("bare", func(b *testing.B) {
		conn := bare(b, func(m *nats.Msg) { _ = m.Respond(m.Data) })
		for b.Loop() {
			must(conn.Request("s", message, testenv.Patience))
		}
	})
	onEachPath(b, func(b *testing.B, job []*mesh.Mesh) {
		job[1].Handle(mesh.Actions, func(from int, message []byte) { _ = job[1].Post(from, mesh.Actions, message) })
		replies := inbox(job[0], mesh.Actions)
		for b.Loop() {
			_ = job[0].Send(b.Context(), 1, mesh.Actions, message)
			<-replies
		}
	})
}

func BenchmarkStream(b *testing.B) {
	message := make([]byte, 32)
	stream := func(b *testing.B, send func() error, arrived *countdown) {
		arrived.left, arrived.done = b.N, make(chan struct{})
		b.ResetTimer()
		for range b.N {
			if err := send(); err != nil {
				b.Fatal(err)
			}
		}
		next(b, arrived.done)
	}
	b.Run("bare", func(b *testing.B) {
		var arrived countdown
		conn := bare(b, func(*nats.Msg) { arrived.count() })
		stream(b, func() error { return conn.Publish("s", message) }, &arrived)
	})
	onEachPath(b, func(b *testing.B, job []*mesh.Mesh) {
		var arrived countdown
		job[1].Handle(mesh.Actions, func(int, []byte) { arrived.count() })
		stream(b, func() error { return job[0].Send(b.Context(), 1, mesh.Actions, message) }, &arrived)
	})
}

type countdown struct {
	left int
	done chan struct{}
}

func (c *countdown) count() {
	if c.left--; c.left == 0 {
		close(c.done)
	}
}

func BenchmarkHuge(b *testing.B) {
	message := make([]byte, 256<<20)
	onEachPath(b, func(b *testing.B, job []*mesh.Mesh) {
		messages := inbox(job[1], mesh.Actions)
		b.SetBytes(int64(len(message)))
		for b.Loop() {
			require.NoError(b, job[0].Send(b.Context(), 1, mesh.Actions, message))
			next(b, messages)
		}
	})
}
