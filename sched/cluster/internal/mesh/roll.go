package mesh

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/nats-io/nats.go"
)

// A roll is locality 0's side of the handshake. It goes on answering while the job
// runs, for those who missed their answer and for latecomers.
type roll struct {
	mesh   *Mesh
	own    greeting
	nonces []string // by rank; empty for one that has not arrived
	absent int
	lowest int // no rank below it is absent

	start    greeting        // once all have arrived
	refusal  error           // once the job cannot start
	refused  map[string]bool // the nonces that have been told so
	unsigned int64           // hellos that the secret does not fit
}

func newRoll(m *Mesh, nonce string) *roll {
	r := &roll{mesh: m, own: m.hello(), nonces: make([]string, m.Size()), absent: m.Size() - 1, refused: map[string]bool{}}
	r.nonces[0] = nonce
	return r
}

// call waits until all have arrived, or the job is refused.
func (r *roll) call(ctx context.Context, greetings <-chan *nats.Msg) (greeting, error) {
	m := r.mesh
	retry := time.After(0)
	for r.absent > 0 && r.refusal == nil {
		select {
		case <-retry: // on an existing server, a second locality 0 would hear this
			m.greet(m.subjects.hello(r.nonces[0]), r.own)
			retry = time.After(lastRetry)
		case message := <-greetings:
			r.take(message)
		case err := <-m.conn.broken:
			return greeting{}, m.brokenWhileJoining(err)
		case <-ctx.Done():
			r.refuse(fmt.Errorf("%s did not arrive%s: %w", r.missing(), r.hint(), context.Cause(ctx)))
		}
	}
	if r.refusal == nil {
		r.start = greeting{Session: rand.Text(), FailureTime: m.config.FailureTime}
		for _, nonce := range r.nonces[1:] {
			m.greet(m.subjects.answer(nonce), r.start)
		}
		return r.start, nil
	}

	// Those who are still on their way should learn the reason too.
	enough := time.After(m.config.FailureTime / 4)
	for len(r.refused) < m.Size()-1 {
		select {
		case message := <-greetings:
			r.take(message)
		case err := <-m.conn.broken:
			return greeting{}, errors.Join(r.refusal, m.brokenWhileJoining(err))
		case <-enough:
			return greeting{}, r.refusal
		case <-ctx.Done():
			return greeting{}, r.refusal
		}
	}
	return greeting{}, r.refusal
}

// take answers a hello. It returns the rank of a locality that has given up too
// late to stop the start, or else 0.
func (r *roll) take(message *nats.Msg) (quitter int) {
	m := r.mesh
	nonce, isHello := strings.CutPrefix(message.Subject, m.subjects.hello(""))
	if isHello && nonce == r.nonces[0] || len(nonce) > 128 {
		return 0
	}
	g, signed := m.readGreeting(message)
	started := r.start.Session != ""
	switch {
	case !isHello: // from a second locality 0
		if g.Refusal != "" && !started {
			r.refuse(errors.New(g.Refusal))
			r.refused[message.Subject] = true // that one knows
		}
		return 0
	case !signed: // a stranger must not be able to stop the job
		r.unsigned++
		m.greet(m.subjects.answer(nonce), greeting{})
		return 0
	}

	err := r.objection(g, nonce)
	switch {
	case started && err != nil:
		m.greet(m.subjects.answer(nonce), greeting{Refusal: err.Error()})
	case started && g.GaveUp:
		return g.Rank
	case started:
		m.greet(m.subjects.answer(nonce), r.start)
	case err != nil || r.refusal != nil:
		r.refuse(err)
		r.tellRefusal(nonce)
	default:
		if r.nonces[g.Rank] == "" {
			r.nonces[g.Rank] = nonce
			r.absent--
		}
		switch {
		case g.GaveUp && r.absent == 0:
			r.refuse(fmt.Errorf("locality %d gave up waiting", g.Rank))
		case g.GaveUp:
			r.refuse(fmt.Errorf("%s did not arrive%s: locality %d gave up waiting", r.missing(), r.hint(), g.Rank))
		case r.absent > 0:
			m.greet(m.subjects.answer(nonce), greeting{Missing: r.missing()})
		}
	}
	return 0
}

func (r *roll) objection(g greeting, nonce string) error {
	switch {
	case g.Protocol != r.own.Protocol:
		return fmt.Errorf("locality %d speaks protocol version %d, and locality 0 version %d", g.Rank, g.Protocol, r.own.Protocol)
	case g.Size != r.own.Size:
		return fmt.Errorf("locality %d takes the job's size to be %d, and locality 0 takes it to be %d", g.Rank, g.Size, r.own.Size)
	case g.Rank < 0 || g.Rank >= r.own.Size:
		return noSuchLocality(g.Rank, r.own.Size)
	case g.Program != r.own.Program:
		return fmt.Errorf("locality %d runs a different program than locality 0: %q, not %q", g.Rank, clip(g.Program, 2*maxProgram), r.own.Program)
	case r.nonces[g.Rank] != "" && r.nonces[g.Rank] != nonce:
		return fmt.Errorf("two processes claim to be locality %d", g.Rank)
	}
	return nil
}

// refuse keeps the first reason, and tells it to those who have arrived.
func (r *roll) refuse(err error) {
	if r.refusal != nil {
		return
	}
	r.refusal = err
	for _, nonce := range r.nonces[1:] {
		if nonce != "" {
			r.tellRefusal(nonce)
		}
	}
}

func (r *roll) tellRefusal(nonce string) {
	r.refused[nonce] = true
	r.mesh.greet(r.mesh.subjects.answer(nonce), greeting{Refusal: clip(r.refusal.Error(), maxReason)})
}

// missing names the first few that are absent.
func (r *roll) missing() string {
	const most = 8
	for r.nonces[r.lowest] != "" {
		r.lowest++
	}
	var names []string
	for rank := r.lowest; len(names) < min(r.absent, most); rank++ {
		if r.nonces[rank] == "" {
			names = append(names, strconv.Itoa(rank))
		}
	}
	if r.absent > most {
		names = append(names, fmt.Sprintf("%d more", r.absent-most))
	}
	last := len(names) - 1
	if last == 0 {
		return "locality " + names[0]
	}
	return "localities " + strings.Join(names[:last], ", ") + " and " + names[last]
}

func (r *roll) hint() string {
	if s := r.mesh.server; s != nil && s.log.turnedAway.Load() != nil {
		return fmt.Sprintf(" (%v)", s.log.turnedAway.Load())
	}
	if r.unsigned > 0 {
		return " (" + wrongSecret + ")"
	}
	return ""
}
