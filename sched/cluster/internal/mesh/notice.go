package mesh

import "encoding/json"

// A notice is a frame between locality 0's watch and another's. Notices have their
// own subjects, so they never wait behind a handler.
type notice struct {
	Kind   noticeKind `json:"kind"`
	Rank   int        `json:"rank,omitempty"`
	Reason string     `json:"reason,omitempty"`

	Doubt    uint64 `json:"doubt,omitempty"`    // in a beat, asks for an assurance, which repeats it
	Busy     bool   `json:"busy,omitempty"`     // in a beat: the sender is working through a backlog
	Verdicts int    `json:"verdicts,omitempty"` // from locality 0: how many it has given before
	Leaving  bool   `json:"leaving,omitempty"`  // to locality 0
}

type noticeKind uint8

const (
	beat      noticeKind = iota + 1
	assurance            // the sender has not given up on Rank
	verdict              // from locality 0: Rank is lost
	farewell             // from locality 0: all have left
	leaving              // to locality 0: a beat out of turn, with Leaving set
	gap                  // to locality 0: messages from Rank have gone missing
	delay                // to locality 0: Rank does not answer
	surrender            // to locality 0: the sender has ended, and holds Rank lost
)

func (t *tally) count(kind noticeKind) {
	if kind == beat || kind == assurance {
		t.heartbeats.Add(1)
	} else {
		t.control.Add(1)
	}
}

// tell sends a notice from locality 0 to all, or from another to locality 0.
func (w *watch) tell(n notice) {
	if w.isJudge() {
		w.publish(w.subjects.everyone(), n)
	} else {
		w.publish(w.subjects.notices(0), n)
	}
}

func (w *watch) publish(subject string, n notice) {
	n.Reason, n.Verdicts, n.Leaving = clip(n.Reason, maxReason), w.verdicts, w.peers[w.Rank()].leaving
	body, _ := json.Marshal(n) // numbers and strings cannot fail
	frame := append(make([]byte, envelopeSize, envelopeSize+len(body)+tagSize), body...)
	w.serial++
	envelope{from: w.Rank(), kind: noticeFrame, serial: w.serial}.put(frame)
	w.sent.count(n.Kind)
	w.conn.publish(subject, w.seal.close(frame))
}

func (w *watch) read(frame []byte) (from int, n notice, ok bool) {
	e, body, ok := w.seal.open(frame)
	ok = ok && e.kind == noticeFrame && e.from < w.Size() && (e.from == 0 || w.isJudge()) && e.serial > w.peers[e.from].noticeSerial &&
		json.Unmarshal(body, &n) == nil && n.Kind >= beat && n.Kind <= surrender && n.Rank >= 0 && n.Rank < w.Size()
	if !ok {
		w.refused.Add(1)
		return 0, notice{}, false
	}
	if w.peers[e.from].noticeSerial = e.serial; e.from != w.Rank() {
		w.received.count(n.Kind)
	}
	return e.from, n, true
}
