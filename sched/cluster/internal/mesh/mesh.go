// Package mesh carries bytes between the localities of a job, over NATS. Between
// each pair they arrive once and in order, whatever their channels, or else one of
// the two is declared lost, for good. Nothing is sent twice, and no connection is
// made again.
//
// Begin with [Join], and end with [Mesh.Leave] or [Mesh.Abort]. Messages are read by
// goroutines, so one that arrives while workers hold every P waits for Go to
// preempt one of them.
//
// Reading order: join.go and admission.go (the handshake), link.go, send.go and
// receive.go (batches and flow control), frame.go and seal.go (the wire), detector.go
// (who is lost, and who says so).
package mesh

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
)

// A Channel keeps one layer's messages apart. Each has its own handler and its own
// window, so credit that one holds back never stops another.
type Channel uint8

// The channels.
const (
	Actions Channel = iota
	Collectives
	Windows
	Counters
	Job
	Channels // their number
)

// A Mesh is one locality's end of a job.
type Mesh struct {
	// These are fixed before the lease first holds.
	config   Config
	path     Path
	sizes    sizes
	subjects subjects
	seal     seal
	links    []*link
	server   *embeddedServer    // or nil
	conn     *connection        // nil in a job of one
	inbound  *nats.Subscription // of the links

	handlers
	lease     *lease
	frames    sync.Pool
	unflushed chan *link

	// For the detector.
	alerts  chan struct{} // a link has a gap, or may have drained
	gaps    atomic.Bool   // a link has had one
	leaving chan struct{}
	aborts  chan string

	leave, ending sync.Once
	err           error // written before done is closed
	done          chan struct{}
	goroutines    sync.WaitGroup

	sent, received tally
	refused        atomic.Int64
}

// Rank returns this locality's number.
func (m *Mesh) Rank() int { return m.config.Rank }

// Size returns the number of localities.
func (m *Mesh) Size() int { return m.config.Size }

// Path returns how this locality reaches the server.
func (m *Mesh) Path() Path { return m.path }

// Lost returns a [LostError] if a locality cannot be reached, and otherwise nil.
func (m *Mesh) Lost(rank int) error {
	if rank < 0 || rank >= len(m.links) {
		return noSuchLocality(rank, len(m.links))
	}
	if err := m.links[rank].cause(); err != nil && !errors.Is(err, ErrLeft) {
		return err
	}
	return nil
}

// Done is closed when this locality's part in the job has ended.
func (m *Mesh) Done() <-chan struct{} { return m.done }

// Err is nil until Done is closed. Then it is ErrLeft, or a LostError for locality
// 0, which the job cannot do without, or for this one.
func (m *Mesh) Err() error {
	select {
	case <-m.done:
		return m.err
	default:
		return nil
	}
}

// Leave ends the job in good order. It waits until what this locality has sent
// has arrived, and every other has called Leave or is lost; handlers run until
// then. If ctx ends first, it aborts; if all that it sent had arrived, the others
// may yet end without hearing of that. No goroutine outlives it, except for those
// of a server that is still writing to a frozen locality.
func (m *Mesh) Leave(ctx context.Context) error {
	m.leave.Do(func() {
		m.later(func() { // after what it has sent to itself
			if close(m.leaving); m.conn == nil {
				m.end(ErrLeft)
			}
		})
	})
	select {
	case <-m.done:
	case <-ctx.Done():
		err := fmt.Errorf("locality %d gave up waiting for the others to leave: %w", m.Rank(), context.Cause(ctx))
		if m.Abort(err); !errors.Is(m.err, ErrLeft) {
			return err
		}
	}
	if m.awaitGoroutines(); errors.Is(m.err, ErrLeft) {
		return nil
	}
	return m.err
}

// Abort leaves at once. The others learn that this locality is lost, and why. It
// may follow Leave or a failure, and ends the same goroutines as Leave.
func (m *Mesh) Abort(cause error) {
	reason := "it has given up"
	if cause != nil {
		reason = cause.Error()
	}
	if m.conn == nil {
		m.end(&LostError{m.Rank(), reason})
	}
	select {
	case m.aborts <- reason:
	case <-m.done:
	}
	m.awaitGoroutines()
}

func (m *Mesh) awaitGoroutines() {
	m.goroutines.Wait()
	m.awaitCallbacks()
	m.dispatch.Lock() // a frame may still be in hand
	defer m.dispatch.Unlock()
}

func (m *Mesh) alert() {
	select {
	case m.alerts <- struct{}{}:
	default:
	}
}

// lose gives up one other locality.
func (m *Mesh) lose(err *LostError) {
	if m.links[err.Rank].end(err) {
		m.report(err.Rank, err)
	}
}

// end finishes this locality's part, with ErrLeft or a LostError.
func (m *Mesh) end(cause error) {
	m.ending.Do(func() {
		// Callbacks come last, so that each of them finds the whole mesh ended.
		var ranks []int
		lost, failed := errors.AsType[*LostError](cause)
		if failed && m.links[lost.Rank].end(cause) {
			ranks = append(ranks, lost.Rank)
		}
		for _, l := range m.links {
			if l.end(cause) && failed && !l.isLoop() {
				ranks = append(ranks, l.rank)
			}
		}
		m.err = cause
		close(m.done)
		m.lease.revoke()
		for _, rank := range ranks {
			m.report(rank, cause)
		}
	})
}

// disconnect frees the connection and the server. With flush, it first gives the
// last messages time to get out.
func (m *Mesh) disconnect(flush bool) {
	m.lease.revoke()
	patience := m.config.grace()
	if m.Rank() == 0 && errors.Is(m.Err(), ErrLeft) {
		patience = m.config.FailureTime // without the shutdown, a job that went well would fail
	}
	if m.conn != nil {
		m.conn.close(flush, patience)
	}
	if m.server == nil {
		return
	}
	// The others read their last messages and hang up, except for a lost one.
	const step = 2 * time.Millisecond
	limit := m.config.FailureTime
	for _, l := range m.links {
		lost, _ := errors.AsType[*LostError](l.cause())
		for ; patience > 0 && (lost == nil || lost.Rank != l.rank) && m.server.hasSubscriber(l.subject); patience -= step {
			time.Sleep(step)
		}
		if !l.isLoop() && m.server.hasSubscriber(l.subject) { // it may be frozen
			limit = m.config.grace()
		}
	}
	m.server.stop(limit)
}
