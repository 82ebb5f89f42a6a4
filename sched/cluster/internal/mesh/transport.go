package mesh

import (
	"errors"

	"github.com/spindle/spindle/internal/config/parts"
)

// A Path is how a locality reaches the server.
type Path string

// The paths.
const (
	InProcess Path = "in-process" // locality 0 to its own server, or no server at all
	Embedded  Path = "embedded"   // by TCP to locality 0's server
	External  Path = "external"   // by TCP to an existing server
)

const (
	kib = 1 << 10
	mib = 1 << 20

	maxChunk = 4 * mib
	// A link may always have minShare in flight, however many senders there are.
	// More than maxShare gains nothing, and heartbeats would queue behind it.
	minShare, maxShare = 4 * kib, 8 * mib
)

// Transport returns the part that chooses a locality's path and sizes. situation
// tells the Rank, Size and URL that go with some settings.
func Transport(situation func(parts.Values) Config) *parts.Part[Path] {
	candidate := func(path Path, priority, batch, chunk, window int) parts.Candidate[Path] {
		return parts.Candidate[Path]{
			Name: string(path), Priority: priority, Value: path,
			Probe: func(values parts.Values) error { return path.probe(situation(values)) },
			Tunables: []parts.Tunable{
				parts.Int("batch", batch, 256, mib, "let small parcels share a NATS message of up to `N` bytes"),
				parts.Int("chunk", chunk, kib, maxChunk, "split a long parcel into NATS messages of `N` bytes"),
				parts.Int("window", window, 1, 1<<30, "make a sender wait while a receiver has `N` bytes of its parcels to deal with"),
				// With a frame over for each sender, 32 MiB stays below the 48 at which a stock
				// server stalls publishers. It drops the receiver at 64.
				parts.Int("flight", 32*mib, 64*kib, 128*mib, "let all senders together have `N` bytes on the way to one locality"),
			},
		}
	}
	return &parts.Part[Path]{Name: "transport", Usage: "reach the other localities by", Candidates: []parts.Candidate[Path]{
		candidate(InProcess, 30, 64*kib, 512*kib, 4*mib),
		candidate(Embedded, 20, 32*kib, 512*kib, 4*mib),
		candidate(External, 10, 32*kib, 256*kib, 8*mib), // a longer round trip, and a server that others use too
	}}
}

func (p Path) probe(c Config) error {
	switch {
	case p == External && c.URL == "":
		return errors.New("no URL names a NATS server")
	case p == External || c.Size <= 1:
		return nil
	case c.URL != "":
		return errors.New("a URL selects an existing NATS server")
	case p == InProcess && c.Rank != 0:
		return errors.New("the server is in the process of locality 0")
	}
	return nil
}

// sizes are a path's tunables as they hold for one job and server, in bytes.
type sizes struct {
	batch, chunk int   // of a frame, with its header and tag
	window       int64 // for each channel of a link
	share        int64 // in flight on a link
}

func newSizes(tuning parts.Tuning, localities int) sizes {
	share := min(max(tuning.Int("flight")/max(localities-1, 1), minShare), maxShare)
	s := sizes{batch: tuning.Int("batch"), chunk: tuning.Int("chunk"), window: int64(tuning.Int("window")), share: int64(share)}
	s.limitFrames(share / 4)
	return s
}

func (s *sizes) limitFrames(limit int) {
	s.chunk = min(s.chunk, limit)
	s.batch = min(s.batch, s.chunk)
}

// backlogLimit is the most bytes that may wait for one locality in the embedded
// server or in a subscription. It is above anything that the shares allow, so it
// only stops a stranger.
func backlogLimit(localities int) int { return 256*mib + 2*minShare*localities }
