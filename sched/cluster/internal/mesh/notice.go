package mesh

import "encoding/json"

// A notice is a frame between locality 0's detector and another's. Notices have their
// own subjects, so they never wait behind a handler.
type notice struct {
	Kind   noticeKind `json:"kind"`
	Rank   int        `json:"rank,omitempty"`
	Reason string     `json:"reason,omitempty"`

	Renewal   uint64 `json:"renewal,omitempty"`   // in a heartbeat, asks for a grant, which repeats it
	Busy      bool   `json:"busy,omitempty"`      // in a heartbeat: the sender is working through a backlog
	Evictions int    `json:"evictions,omitempty"` // from locality 0: how many came before this notice
	Leaving   bool   `json:"leaving,omitempty"`   // to locality 0
}

type noticeKind uint8

const (
	heartbeat   noticeKind = iota + 1
	grant                  // the sender has not given up on Rank
	eviction               // from locality 0: Rank is lost
	shutdown               // from locality 0: all have left
	leaving                // to locality 0: a heartbeat out of turn, with Leaving set
	gap                    // to locality 0: messages from Rank have gone missing
	delay                  // to locality 0: Rank does not answer
	resignation            // to locality 0: the sender has ended, and holds Rank lost
)

func (t *tally) count(kind noticeKind) {
	if kind == heartbeat || kind == grant {
		t.heartbeats.Add(1)
	} else {
		t.control.Add(1)
	}
}

// tell sends a notice from locality 0 to all, or from another to locality 0.
func (d *detector) tell(n notice) {
	if d.isLeader() {
		d.publish(d.subjects.everyone(), n)
	} else {
		d.publish(d.subjects.notices(0), n)
	}
}

func (d *detector) publish(subject string, n notice) {
	n.Reason, n.Evictions, n.Leaving = clip(n.Reason, maxReason), d.evictions, d.peers[d.Rank()].leaving
	body, _ := json.Marshal(n) // numbers and strings cannot fail
	frame := append(make([]byte, envelopeSize, envelopeSize+len(body)+tagSize), body...)
	d.serial++
	envelope{from: d.Rank(), kind: noticeFrame, serial: d.serial}.put(frame)
	d.sent.count(n.Kind)
	d.conn.publish(subject, d.seal.close(frame))
}

func (d *detector) read(frame []byte) (from int, n notice, ok bool) {
	e, body, ok := d.seal.open(frame)
	ok = ok && e.kind == noticeFrame && e.from < d.Size() && (e.from == 0 || d.isLeader()) && e.serial > d.peers[e.from].noticeSerial &&
		json.Unmarshal(body, &n) == nil && n.Kind >= heartbeat && n.Kind <= resignation && n.Rank >= 0 && n.Rank < d.Size()
	if !ok {
		d.refused.Add(1)
		return 0, notice{}, false
	}
	if d.peers[e.from].noticeSerial = e.serial; e.from != d.Rank() {
		d.received.count(n.Kind)
	}
	return e.from, n, true
}
