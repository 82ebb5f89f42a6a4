package cluster

import (
	"context"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/internal/measure/reading"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/cluster/internal/collective"
	"github.com/spindle/spindle/sched/cluster/internal/gather"
	"github.com/spindle/spindle/sched/cluster/internal/locality"
	"github.com/spindle/spindle/sched/cluster/internal/mesh"
)

var gatherers = locality.NewLayer(func(l *locality.Locality) *gather.Service {
	return gather.Start(l.Mesh, func() *reading.Network { return networkOf(l) }, gather.Usual)
})

// Counters returns a snapshot of every locality, each as its runtime's Snapshot
// method gives it. In it, {locality#2/...} names one, and {locality#*/...} or a name
// without braces names all. Any locality may call it, at any time: the others answer
// without a worker, and start no task.
//
// It waits until each has answered or is lost, or ctx is done; a task that waits is
// suspended. The counters of a locality that has not answered are absent, and give
// an error that wraps [counters.ErrUnavailable] and says why.
func Counters(ctx context.Context) (all *counters.Snapshot) {
	_ = sched.Blocking(context.WithoutCancel(ctx), func() error { // neither can fail
		all = gatherers.From(ctx).Gather(ctx)
		return nil
	})
	return all
}

func networkOf(l *locality.Locality) *reading.Network {
	traffic, rounds := l.Mesh.Traffic(), collective.Layer.On(l).Figures()
	n := &reading.Network{
		Sent: flowOf(traffic.Sent), Received: flowOf(traffic.Received), Refused: traffic.Refused,
		Calls: l.Calls.Read(), Served: l.Served.Read(),
		Room:        reading.NetworkWait{Count: traffic.Waits, Time: int64(traffic.WaitTime)},
		Collectives: reading.NetworkWait{Count: rounds.Rounds, Time: int64(rounds.Waited)},
	}
	n.Sent.Queued, n.Sent.CodecTime = traffic.Queued, int64(l.Meter.Encoding())
	n.Received.Queued, n.Received.CodecTime = traffic.Held, int64(l.Meter.Decoding())
	return n
}

func flowOf(f mesh.Flow) reading.Flow {
	f.Channels[mesh.Counters], f.Channels[mesh.Job] = mesh.Volume{}, mesh.Volume{} // not the program's
	return reading.Flow{
		Parcels: f.Total().Parcels, ParcelBytes: f.Total().Bytes,
		Messages: f.Messages, MessageBytes: f.Bytes, TransferTime: int64(f.Time),
	}
}
