package reading

// A Network is what a locality has exchanged with the others.
type Network struct {
	Sent, Received                   Flow
	Calls, Served, Room, Collectives NetworkWait
	Refused                          int64
}

// A Flow is one direction of a Network.
type Flow struct {
	Parcels, ParcelBytes   int64 // the program's, without those of the counters and of the job's start and end
	Messages, MessageBytes int64
	TransferTime           int64
	CodecTime              int64
	Queued                 int64 // now
}

// A NetworkWait is the waits of one kind.
type NetworkWait struct{ Count, Time int64 }

func (n *Network) since(earlier *Network) *Network {
	if n == nil || earlier == nil {
		return n
	}
	return &Network{
		Sent: n.Sent.since(earlier.Sent), Received: n.Received.since(earlier.Received),
		Calls: n.Calls.since(earlier.Calls), Room: n.Room.since(earlier.Room), Collectives: n.Collectives.since(earlier.Collectives),
		Served: n.Served.since(earlier.Served), Refused: n.Refused - earlier.Refused,
	}
}

func (f Flow) since(earlier Flow) Flow {
	f.Parcels -= earlier.Parcels
	f.ParcelBytes -= earlier.ParcelBytes
	f.Messages -= earlier.Messages
	f.MessageBytes -= earlier.MessageBytes
	f.TransferTime -= earlier.TransferTime
	f.CodecTime -= earlier.CodecTime
	return f
}

func (w NetworkWait) since(earlier NetworkWait) NetworkWait {
	return NetworkWait{w.Count - earlier.Count, w.Time - earlier.Time}
}
