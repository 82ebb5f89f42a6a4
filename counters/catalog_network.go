package counters

import (
	"slices"

	"github.com/spindle/spindle/internal/measure/reading"
)

const errNoJob absence = "the program does not run under cluster.Main, so it has no network"

var ofNetwork = family{scope: wholeProcess, lacks: func(c counter) error {
	if c.process.Network == nil {
		return errNoJob
	}
	return nil
}}

func networkKinds() []*kind {
	sent := func(c counter) *reading.Flow { return &c.process.Network.Sent }
	received := func(c counter) *reading.Flow { return &c.process.Network.Received }
	// The names are HPX's, in which "nats" is the transport.
	bothWays := func(name, unit string, figure func(*reading.Flow) int64, meaningSent, meaningReceived string) []*kind {
		return []*kind{
			{ofNetwork.summed(), name + "/nats/sent", unit, func(c counter) int64 { return figure(sent(c)) }, exact, meaningSent},
			{ofNetwork.summed(), name + "/nats/received", unit, func(c counter) int64 { return figure(received(c)) }, exact, meaningReceived},
		}
	}
	waits := func(what string, of func(*reading.Network) reading.NetworkWait, meaningTime, meaningCount string) []*kind {
		return []*kind{
			{ofNetwork.summed(), "/network/time/" + what, unitNanos, func(c counter) int64 { return of(c.process.Network).Time }, exact, meaningTime},
			{ofNetwork.summed(), "/network/count/" + what, unitCount, func(c counter) int64 { return of(c.process.Network).Count }, exact, meaningCount},
		}
	}
	return slices.Concat(
		bothWays("/parcels/count", unitCount, func(f *reading.Flow) int64 { return f.Parcels },
			"Parcels to other localities: calls, their replies, and the steps of collectives and windows. Reading the counters adds none.",
			"Parcels from other localities."),
		bothWays("/messages/count", unitCount, func(f *reading.Flow) int64 { return f.Messages },
			"NATS messages sent, each a batch of parcels or a part of one. Those that carry counters are included, and heartbeats and acknowledgements are not.",
			"The same messages, received."),
		bothWays("/data/count", unitBytes, func(f *reading.Flow) int64 { return f.ParcelBytes },
			"The size of the parcels sent.", "The size of the parcels received."),
		bothWays("/data/time", unitNanos, func(f *reading.Flow) int64 { return f.TransferTime },
			"Time spent handing messages to NATS. Unlike HPX's, it ends before they arrive.", "Time spent unpacking messages and handing their parcels on."),
		bothWays("/serialize/count", unitBytes, func(f *reading.Flow) int64 { return f.MessageBytes },
			"The size of the messages sent, with Spindle's headers.", "The size of the messages received, with Spindle's headers."),
		bothWays("/serialize/time", unitNanos, func(f *reading.Flow) int64 { return f.CodecTime },
			"Time spent encoding arguments and results.", "Time spent decoding arguments and results."),
		[]*kind{
			{ofNetwork, "/parcelqueue/length/send", unitCount, func(c counter) int64 { return sent(c).Queued },
				exact, "Parcels that wait to be handed to NATS now."},
			{ofNetwork, "/parcelqueue/length/receive", unitCount, func(c counter) int64 { return received(c).Queued },
				exact, "Parcels that have arrived, and still take room in their sender's window now."},
		},
		waits("calls", func(n *reading.Network) reading.NetworkWait { return n.Calls },
			"Time from sending a call to its reply, with any wait for room and the work over there, summed over calls, those in progress included.",
			"Calls that were sent to other localities: actions that have a result, or that may be repeated."),
		waits("served", func(n *reading.Network) reading.NetworkWait { return n.Served },
			"Time from the arrival of such a call to its reply, summed likewise. Over all localities, time/calls less this is the time on the network.",
			"Such calls that came from other localities."),
		waits("room", func(n *reading.Network) reading.NetworkWait { return n.Room },
			"Time for which senders waited because a receiver or the network was behind, summed over senders, waits in progress included.",
			"Sends that had to wait for room."),
		waits("collectives", func(n *reading.Network) reading.NetworkWait { return n.Collectives },
			"Time spent waiting for other localities in barriers, reductions and the like, waits in progress included.",
			"Rounds of collective operations that this locality entered. Most operations are one."),
		[]*kind{
			{ofNetwork.summed(), "/network/count/refused", unitCount, func(c counter) int64 { return c.process.Network.Refused },
				exact, "Messages that were dropped as malformed, oversized or not of this job."},
			{ofNetwork, "/network/count/localities", unitCount, func(c counter) int64 { return int64(c.process.Localities) },
				exact, "The number of localities that the job began with."},
		})
}
