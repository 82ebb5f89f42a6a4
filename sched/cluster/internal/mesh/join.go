package mesh

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/nats-io/nats.go"

	"github.com/spindle/spindle/internal/config/parts"
)

// The pause before another try doubles from the first to the last.
const firstRetry, lastRetry = 10 * time.Millisecond, 250 * time.Millisecond

// A timeLimit is the cause of a context that has run out of time.
type timeLimit time.Duration

func (t timeLimit) Error() string { return fmt.Sprintf("%v have passed", time.Duration(t)) }
func (timeLimit) Unwrap() error   { return context.DeadlineExceeded }

// Join returns once every locality has arrived. ctx bounds only that. With Size 1
// it starts nothing.
func Join(ctx context.Context, c Config) (*Mesh, error) {
	m, err := newMesh(c)
	if err == nil && c.Size > 1 {
		if err = m.join(ctx); err != nil {
			m.disconnect(true)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("locality %d cannot join the job: %w", c.Rank, err)
	}
	return m, nil
}

func newMesh(c Config) (*Mesh, error) {
	if err := c.complete(); err != nil {
		return nil, err
	}
	choice, err := Transport(func(parts.Values) Config { return c }).Choose(c.Settings)
	if err != nil {
		return nil, err
	}
	m := &Mesh{
		config: c, path: choice.Value, sizes: newSizes(choice.Tuning, c.Size), subjects: newSubjects(c.Job, c.Secret),
		links: make([]*link, c.Size), lease: newLease(), unflushed: make(chan *link, c.Size),
		alerts: make(chan struct{}, 1), leaving: make(chan struct{}), aborts: make(chan string), done: make(chan struct{}),
	}
	m.dispatch = make(semaphore, 1)
	for rank := range m.links {
		m.links[rank] = &link{mesh: m, rank: rank, subject: m.subjects.link(rank)}
		m.links[rank].out.open = m.path != External // one server has every subscription before the start
	}
	if c.Size == 1 {
		m.lease.extend(math.MaxInt64)
	}
	return m, nil
}

func (m *Mesh) join(ctx context.Context) (err error) {
	c := &m.config
	ctx, cancel := context.WithTimeoutCause(ctx, c.JoinTime, timeLimit(c.JoinTime))
	defer cancel()
	if c.Rank == 0 && m.path != External {
		if m.server, err = startServer(c); err != nil {
			return err
		}
	}
	if m.conn, err = connect(ctx, c, m.path, m.server); err != nil {
		return err
	}
	m.sizes.limitFrames(int(min(m.conn.nats.MaxPayload(), maxChunk)))

	// The subscriptions reach the server ahead of the hello. What comes for the
	// first before the start waits for the lease.
	nonce, room := rand.Text(), 1024
	greeted := []string{m.subjects.answer(nonce)}
	if c.Rank == 0 {
		greeted = append(greeted, m.subjects.hello("*"))
	}
	m.inbound, err = m.conn.serve(m.subjects.link(c.Rank), backlogLimit(c.Size), m.receive)
	notices, noticed := m.conn.collect(room+4*c.Size, m.subjects.notices(c.Rank), m.subjects.everyone())
	greetings, listened := m.conn.collect(room+c.Size, greeted...)
	if err := errors.Join(err, noticed, listened); err != nil {
		return m.brokenWhileJoining(err)
	}

	var start greeting
	var r *admission
	if c.Rank == 0 {
		if m.server != nil && c.Announce != nil {
			if err := c.Announce(m.server.url); err != nil {
				return err
			}
		}
		r = newAdmission(m, nonce)
		start, err = r.call(ctx, greetings)
	} else {
		start, err = m.apply(ctx, nonce, greetings)
	}
	if err != nil {
		return err
	}
	c.FailureTime = max(start.FailureTime, MinFailureTime)
	if m.seal, err = newSeal(c.Secret, start.Session, m.path == External); err != nil {
		return err
	}
	w := newDetector(m, r)
	m.goroutines.Go(m.flush)
	m.goroutines.Go(func() { w.run(notices, greetings) })
	return nil
}

func (m *Mesh) brokenWhileJoining(err error) error {
	return fmt.Errorf("the connection to the NATS server at %s has failed: %w", m.conn.server, err)
}

// apply is the handshake of a locality other than 0.
func (m *Mesh) apply(ctx context.Context, nonce string, answers <-chan *nats.Msg) (greeting, error) {
	var (
		hello   = m.hello()
		pause   = firstRetry
		retry   = time.After(0)
		missing string           // as locality 0 last said
		foreign <-chan time.Time // runs from an answer that the secret does not fit
		broken  error
	)
	for broken == nil || len(answers) > 0 {
		select {
		case <-retry:
			m.greet(m.subjects.hello(nonce), hello)
			retry, pause = time.After(pause), min(2*pause, lastRetry)
		case message := <-answers:
			switch answer, ok := m.readGreeting(message); {
			case !ok && foreign == nil: // its own locality 0 may yet answer too
				foreign = time.After(m.config.grace())
			case answer.Refusal != "":
				return answer, errors.New(answer.Refusal)
			case answer.Session != "":
				return answer, nil
			case ok:
				missing = answer.Missing
			}
		case <-foreign:
			if missing == "" && len(answers) == 0 {
				return greeting{}, errors.New("locality 0 refused the job's secret: it is wrong, or another job has the same name")
			}
		case broken = <-m.conn.broken:
		case <-ctx.Done():
			hello.GaveUp = true
			m.greet(m.subjects.hello(nonce), hello)
			if missing == "" {
				missing = "locality 0"
			}
			return greeting{}, fmt.Errorf("%s did not arrive: %w", missing, context.Cause(ctx))
		}
	}
	return greeting{}, m.brokenWhileJoining(broken)
}
