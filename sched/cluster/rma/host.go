package rma

import (
	"encoding/binary"
	"errors"
	"sync"

	"github.com/spindle/spindle/internal/measure/wire"
	"github.com/spindle/spindle/internal/wait"
	"github.com/spindle/spindle/sched/cluster/internal/collective"
	"github.com/spindle/spindle/sched/cluster/internal/locality"
	"github.com/spindle/spindle/sched/cluster/internal/mesh"
)

// A message is a kind, a request's number (0 if no reply is wanted) and a body.
// The body of a request begins with the window.
type kind byte

const (
	tryLock    kind = iota // a ticket and a mode
	queueLock              // the same, but the reply comes when the lock is free
	runBatch               // a ticket to release afterwards or 0, then 0, and steps
	countBatch             // the group and the turn of a collective flush, and steps
	replyDone              // what was fetched
	replyBusy
	replyRefused
)

// errBusy is the answer to a tryLock that would have to wait.
var errBusy = errors.New("the lock is taken")

var hosts = locality.NewLayer(newHost)

// A host is one locality's end of all windows. What it sends to itself is a call.
//
// Locks are taken in the order epoch, part, and then the host or the engine of collectives.
type host struct {
	mesh *mesh.Mesh

	mu      sync.Mutex
	parts   map[windowID]*part
	pending map[uint64]*request
	serial  uint64 // of requests, tickets and windows
}

func newHost(l *locality.Locality) *host {
	h := &host{mesh: l.Mesh, parts: map[windowID]*part{}, pending: map[uint64]*request{}}
	l.Mesh.OnLost(h.lose)
	l.Mesh.Handle(mesh.Windows, h.receive)
	return h
}

// A request awaits its reply. Whoever takes it out of pending completes it.
type request struct {
	to     int
	number uint64
	waiter *wait.Waiter[struct{}] // to wake as well, if any

	done  wait.Signal // orders the rest
	reply []byte
	err   error
}

func (r *request) complete(reply []byte, err error) {
	r.reply, r.err = reply, err
	r.done.Set()
	if r.waiter != nil {
		r.waiter.Wake()
	}
}

func (h *host) newSerial() uint64 {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.serial++
	return h.serial
}

// ask sends a request, whose error also says if that failed.
func (h *host) ask(r *request, k kind, body []byte) *request {
	h.mu.Lock()
	h.serial++
	r.number = h.serial
	h.pending[r.number] = r
	h.mu.Unlock()
	if err := h.post(r.to, k, r.number, body); err != nil && h.take(r.number, r.to) != nil {
		r.complete(nil, err)
	}
	return r
}

// take returns nil unless that request to that locality is pending.
func (h *host) take(number uint64, to int) *request {
	h.mu.Lock()
	defer h.mu.Unlock()
	r := h.pending[number]
	if r == nil || r.to != to {
		return nil
	}
	delete(h.pending, number)
	return r
}

// post never waits. Epochs bound what they have in flight, and so the replies.
func (h *host) post(to int, k kind, number uint64, body []byte) error {
	message := append(make([]byte, 0, 1+binary.MaxVarintLen64+len(body)), byte(k))
	message = append(binary.AppendUvarint(message, number), body...)
	if to == h.mesh.Rank() {
		h.receive(to, message)
		return nil
	}
	return h.mesh.Post(to, mesh.Windows, message)
}

// An asker is where a reply goes.
type asker struct {
	rank   int
	number uint64
}

func (h *host) answer(to asker, body []byte, err error) {
	if to.number == 0 {
		return
	}
	k := replyDone
	if errors.Is(err, errBusy) {
		k = replyBusy
	} else if err != nil {
		k, body = replyRefused, encodeRefusal(err)
	}
	_ = h.post(to.rank, k, to.number, body) // a lost locality needs no answer
}

func (h *host) receive(from int, message []byte) {
	in := wire.Read(message)
	k, number := kind(in.Byte()), in.Uint()
	if !in.OK() || k > replyRefused {
		return
	}
	if k < replyDone {
		h.serve(asker{from, number}, k, in)
		return
	}
	switch r := h.take(number, from); {
	case r == nil:
	case k == replyDone:
		r.complete(in.Rest(), nil)
	case k == replyBusy:
		r.complete(nil, errBusy)
	default:
		r.complete(nil, readRefusal(from, in))
	}
}

func (h *host) serve(from asker, k kind, in *wire.Reader) {
	id, by, detail := windowID(in.Uint()), holder{from.rank, in.Uint()}, in.Uint()
	h.mu.Lock()
	p := h.parts[id]
	h.mu.Unlock()
	switch {
	case !in.OK():
		h.answer(from, nil, collective.ErrMalformed)
	case p == nil:
		h.answer(from, nil, ErrFreed)
	case k == runBatch:
		p.run(from, in.Rest(), by)
	case k == countBatch:
		p.count(flushID{collective.GroupID(by.ticket), collective.Turn(detail)}, in.Rest())
	case by.ticket == 0 || detail != uint64(Shared) && detail != uint64(Exclusive) || in.More():
		h.answer(from, nil, collective.ErrMalformed)
	default:
		p.lock(claim{by, Mode(detail), from}, k == queueLock)
	}
}

func (h *host) lose(rank int, cause error) {
	var failed []*request
	var parts []*part
	h.mu.Lock()
	for number, r := range h.pending {
		if r.to == rank {
			delete(h.pending, number)
			failed = append(failed, r)
		}
	}
	for _, p := range h.parts {
		parts = append(parts, p)
	}
	h.mu.Unlock()
	for _, r := range failed {
		r.complete(nil, cause)
	}
	for _, p := range parts {
		p.lose(rank, cause)
	}
}

func (h *host) setPart(id windowID, p *part) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if p == nil {
		delete(h.parts, id)
	} else {
		h.parts[id] = p
	}
}
