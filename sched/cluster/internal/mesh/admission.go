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

// An admission is locality 0's side of the handshake. It goes on answering while the job
// runs, for those who missed their answer and for latecomers.
type admission struct {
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

func newAdmission(m *Mesh, nonce string) *admission {
	a := &admission{mesh: m, own: m.hello(), nonces: make([]string, m.Size()), absent: m.Size() - 1, refused: map[string]bool{}}
	a.nonces[0] = nonce
	return a
}

// call waits until all have arrived, or the job is refused.
func (a *admission) call(ctx context.Context, greetings <-chan *nats.Msg) (greeting, error) {
	m := a.mesh
	retry := time.After(0)
	for a.absent > 0 && a.refusal == nil {
		select {
		case <-retry: // on an existing server, a second locality 0 would hear this
			m.greet(m.subjects.hello(a.nonces[0]), a.own)
			retry = time.After(lastRetry)
		case message := <-greetings:
			a.take(message)
		case err := <-m.conn.broken:
			return greeting{}, m.brokenWhileJoining(err)
		case <-ctx.Done():
			a.refuse(fmt.Errorf("%s did not arrive%s: %w", a.missing(), a.hint(), context.Cause(ctx)))
		}
	}
	if a.refusal == nil {
		a.start = greeting{Session: rand.Text(), FailureTime: m.config.FailureTime}
		for _, nonce := range a.nonces[1:] {
			m.greet(m.subjects.answer(nonce), a.start)
		}
		return a.start, nil
	}

	// Those who are still on their way should learn the reason too.
	enough := time.After(m.config.FailureTime / 4)
	for len(a.refused) < m.Size()-1 {
		select {
		case message := <-greetings:
			a.take(message)
		case err := <-m.conn.broken:
			return greeting{}, errors.Join(a.refusal, m.brokenWhileJoining(err))
		case <-enough:
			return greeting{}, a.refusal
		case <-ctx.Done():
			return greeting{}, a.refusal
		}
	}
	return greeting{}, a.refusal
}

// take answers a hello. It returns the rank of a locality that has given up too
// late to stop the start, or else 0.
func (a *admission) take(message *nats.Msg) (quitter int) {
	m := a.mesh
	nonce, isHello := strings.CutPrefix(message.Subject, m.subjects.hello(""))
	if isHello && nonce == a.nonces[0] || len(nonce) > 128 {
		return 0
	}
	g, signed := m.readGreeting(message)
	started := a.start.Session != ""
	switch {
	case !isHello: // from a second locality 0
		if g.Refusal != "" && !started {
			a.refuse(errors.New(g.Refusal))
			a.refused[message.Subject] = true // that one knows
		}
		return 0
	case !signed: // a stranger must not be able to stop the job
		a.unsigned++
		m.greet(m.subjects.answer(nonce), greeting{})
		return 0
	}

	err := a.objection(g, nonce)
	switch {
	case started && err != nil:
		m.greet(m.subjects.answer(nonce), greeting{Refusal: err.Error()})
	case started && g.GaveUp:
		return g.Rank
	case started:
		m.greet(m.subjects.answer(nonce), a.start)
	case err != nil || a.refusal != nil:
		a.refuse(err)
		a.tellRefusal(nonce)
	default:
		if a.nonces[g.Rank] == "" {
			a.nonces[g.Rank] = nonce
			a.absent--
		}
		switch {
		case g.GaveUp && a.absent == 0:
			a.refuse(fmt.Errorf("locality %d gave up waiting", g.Rank))
		case g.GaveUp:
			a.refuse(fmt.Errorf("%s did not arrive%s: locality %d gave up waiting", a.missing(), a.hint(), g.Rank))
		case a.absent > 0:
			m.greet(m.subjects.answer(nonce), greeting{Missing: a.missing()})
		}
	}
	return 0
}

func (a *admission) objection(g greeting, nonce string) error {
	switch {
	case g.Protocol != a.own.Protocol:
		return fmt.Errorf("locality %d speaks protocol version %d, and locality 0 version %d", g.Rank, g.Protocol, a.own.Protocol)
	case g.Size != a.own.Size:
		return fmt.Errorf("locality %d takes the job's size to be %d, and locality 0 takes it to be %d", g.Rank, g.Size, a.own.Size)
	case g.Rank < 0 || g.Rank >= a.own.Size:
		return noSuchLocality(g.Rank, a.own.Size)
	case g.Program != a.own.Program:
		return fmt.Errorf("locality %d runs a different program than locality 0: %q, not %q", g.Rank, clip(g.Program, 2*maxProgram), a.own.Program)
	case a.nonces[g.Rank] != "" && a.nonces[g.Rank] != nonce:
		return fmt.Errorf("two processes claim to be locality %d", g.Rank)
	}
	return nil
}

// refuse keeps the first reason, and tells it to those who have arrived.
func (a *admission) refuse(err error) {
	if a.refusal != nil {
		return
	}
	a.refusal = err
	for _, nonce := range a.nonces[1:] {
		if nonce != "" {
			a.tellRefusal(nonce)
		}
	}
}

func (a *admission) tellRefusal(nonce string) {
	a.refused[nonce] = true
	a.mesh.greet(a.mesh.subjects.answer(nonce), greeting{Refusal: clip(a.refusal.Error(), maxReason)})
}

// missing names the first few that are absent.
func (a *admission) missing() string {
	const most = 8
	for a.nonces[a.lowest] != "" {
		a.lowest++
	}
	var names []string
	for rank := a.lowest; len(names) < min(a.absent, most); rank++ {
		if a.nonces[rank] == "" {
			names = append(names, strconv.Itoa(rank))
		}
	}
	if a.absent > most {
		names = append(names, fmt.Sprintf("%d more", a.absent-most))
	}
	last := len(names) - 1
	if last == 0 {
		return "locality " + names[0]
	}
	return "localities " + strings.Join(names[:last], ", ") + " and " + names[last]
}

func (a *admission) hint() string {
	if s := a.mesh.server; s != nil && s.log.turnedAway.Load() != nil {
		return fmt.Sprintf(" (%v)", s.log.turnedAway.Load())
	}
	if a.unsigned > 0 {
		return " (" + wrongSecret + ")"
	}
	return ""
}
