package mesh

import (
	"sync"
	"sync/atomic"

	"github.com/spindle/spindle/internal/wait"
)

// A link is this locality's end of its traffic with one other, or with itself.
//
// Two bounds hold on it. The share bounds the frames that the peer has not yet
// handled, whatever they carry, so that NATS never has to drop one; parcels beyond
// it stay in the queue. A channel's window bounds the parcels that the peer has not
// yet released; Send waits for it, so that the queue stays short.
type link struct {
	mesh    *Mesh
	rank    int
	subject string
	ended   atomic.Bool // err is set

	mu    sync.Mutex // released by unlock, if anything has changed
	err   error      // why nothing more can be sent
	out   outlet
	in    inlet
	woken []*wait.Waiter[int64] // for unlock to wake
}

func (l *link) isLoop() bool { return l.rank == l.mesh.config.Rank }

// unlock leaves to the flusher what is still to be published. Waking can enter the
// kernel, so it comes after the mutex is free.
func (l *link) unlock() {
	list := !l.out.listed && !l.out.publishing && l.hasWork()
	l.out.listed = l.out.listed || list
	woken := l.woken
	l.woken = nil
	l.mu.Unlock()
	if list {
		l.mesh.unflushed <- l // never full: it has room for every link
	}
	for _, w := range woken {
		w.Wake()
	}
}

// end drops what is queued and fails those who wait. It reports whether the link
// was still in use.
func (l *link) end(cause error) bool {
	l.mu.Lock()
	defer l.unlock()
	if l.err != nil {
		return false
	}
	l.err = cause
	l.ended.Store(true)
	l.out.first, l.out.last, l.out.queued = nil, nil, Volume{}
	for c := range Channels {
		l.admit(c)
	}
	return true
}

func (l *link) cause() error {
	if !l.ended.Load() {
		return nil
	}
	return l.err // written once, before ended
}

// A progress is what the detector learns of a link at each tick.
type progress struct {
	serial  uint64 // of the peer's latest frame
	acked   int64
	unacked bool // the peer has something to acknowledge
	waiting bool // for that, or for room in a window, of which the news may have gone missing
}

// check also sends what the peer has not been told, and with probe asks it to answer.
func (l *link) check(probe bool) progress {
	l.mu.Lock()
	defer l.unlock()
	unacked := l.out.acked < l.out.sent || l.out.first != nil
	waiting := unacked
	for c := range Channels {
		waiting = waiting || l.out.windows[c].waiters.Len() > 0
	}
	l.out.probe = l.out.probe || probe && waiting
	l.in.owesStatus = l.in.owesStatus || l.in.told < l.in.received
	return progress{l.in.serial, l.out.acked, unacked, waiting}
}

// beginLeaving notes what has been queued so far, and asks for its acknowledgement.
func (l *link) beginLeaving() {
	l.mu.Lock()
	defer l.unlock()
	l.out.goal = l.out.sent
	for f := l.out.first; f != nil; f = f.next {
		l.out.goal += weight(len(f.bytes) - headerSize)
	}
	l.out.probe = l.out.probe || l.out.acked < l.out.goal
}

// drained reports whether all that beginLeaving noted has been handled, or never will be.
func (l *link) drained() bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.err != nil || l.out.acked >= l.out.goal
}
