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
	Queued                 int64 `reading:"now"`
}

// A NetworkWait is the waits of one kind.
type NetworkWait struct{ Count, Time int64 }
