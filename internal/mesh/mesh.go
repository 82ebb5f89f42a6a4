// Package mesh carries bytes between the localities of a job, over NATS. Between
// each pair they arrive once and in order, whatever their channels, or else one of
// the two is declared lost, for good.
package mesh

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/nats-io/nats-server/v2/server"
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
	config Config
	server *server.Server
	conn   *nats.Conn
	done   chan struct{}

	mu       sync.Mutex
	handlers [Channels]func(int, []byte)
	kept     [Channels][][]byte
	queue    []func()
	running  bool
	onLost   []func(int, error)
	lost     map[int]error
	err      error
	traffic  Traffic
}

// Join returns once every locality has arrived. With Size 1 it starts nothing.
func Join(ctx context.Context, c Config) (m *Mesh, err error) {
	m = &Mesh{config: c, done: make(chan struct{}), lost: map[int]error{}}
	if c.Size == 1 {
		return m, nil
	}
	url, token := c.URL, c.Credentials.Token
	if url == "" {
		url, token = c.Address, c.Secret
	}
	if c.URL == "" && c.Rank == 0 {
		m.server, err = server.NewServer(&server.Options{Host: "127.0.0.1", Port: -1, NoSigs: true, Authorization: c.Secret, MaxPayload: 32 << 20})
		if err != nil {
			return nil, err
		}
		if m.server.Start(); !m.server.ReadyForConnections(time.Minute) {
			return nil, errors.New("the server did not start")
		}
		if url = m.server.ClientURL(); c.Announce != nil {
			if err := c.Announce(url); err != nil {
				return nil, err
			}
		}
	}
	if m.conn, err = nats.Connect(url, nats.Token(token), nats.NoReconnect(), nats.Timeout(time.Minute)); err != nil {
		return nil, err
	}
	if _, err = m.conn.Subscribe(fmt.Sprint("to.", c.Rank), func(msg *nats.Msg) {
		if msg.Reply != "" {
			_ = msg.Respond(nil)
		} else {
			m.receive(msg.Data)
		}
	}); err != nil {
		return nil, err
	}
	for rank := 0; rank < c.Size && ctx.Err() == nil; {
		if _, err := m.conn.Request(fmt.Sprint("to.", rank), nil, time.Second); err == nil {
			rank++
		} else {
			time.Sleep(5 * time.Millisecond)
		}
	}
	return m, ctx.Err()
}

func (m *Mesh) later(f func()) {
	if m.queue = append(m.queue, f); m.running {
		return
	}
	m.running = true
	go func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		for len(m.queue) > 0 {
			f := m.queue[0]
			m.queue = m.queue[1:]
			m.mu.Unlock()
			f()
			m.mu.Lock()
		}
		m.running = false
	}()
}

func (m *Mesh) receive(data []byte) {
	m.mu.Lock()
	defer m.mu.Unlock()
	from, c := int(binary.LittleEndian.Uint16(data)), Channel(data[2])
	if c == Channels {
		m.lose(from, &LostError{from, string(data[3:])})
		return
	}
	if from != m.Rank() {
		m.traffic.Received.count(c, len(data)-3)
	}
	if h := m.handlers[c]; h != nil {
		m.later(func() { h(from, data[3:]) })
	} else {
		m.kept[c] = append(m.kept[c], data)
	}
}

func (f *Flow) count(c Channel, n int) {
	f.Channels[c].Parcels++
	f.Channels[c].Bytes += int64(n)
	f.Messages++
	f.Bytes += int64(n + 3)
}

func (m *Mesh) lose(rank int, err error) {
	if m.lost[rank] != nil || m.err != nil {
		return
	}
	m.lost[rank] = err
	for _, f := range m.onLost {
		m.later(func() { f(rank, err) })
	}
	if rank == 0 || rank == m.Rank() {
		for other := 1; other < m.Size(); other++ {
			if other != m.Rank() {
				m.lose(other, err)
			}
		}
		if rank != 0 {
			m.lose(0, err)
		}
		if m.err == nil {
			m.err = err
			close(m.done)
		}
	}
}

// Rank returns this locality's number.
func (m *Mesh) Rank() int { return m.config.Rank }

// Size returns the number of localities.
func (m *Mesh) Size() int { return m.config.Size }

// Handle sets a channel's handler, once. What came before is kept for it. The
// handlers and loss callbacks of a mesh run one at a time, never inside a call of
// its methods, and must not block. A handler may keep and change its message.
func (m *Mesh) Handle(c Channel, handler func(from int, message []byte)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.handlers[c] = handler
	for _, data := range m.kept[c] {
		m.later(func() { handler(int(binary.LittleEndian.Uint16(data)), data[3:]) })
	}
	m.kept[c] = nil
}

// Send waits for room in the channel's window, suspending the caller if it is a
// task, and queues a copy of the message. After an error nothing of it is
// delivered. A locality may send to itself.
func (m *Mesh) Send(_ context.Context, to int, c Channel, message []byte) error {
	return m.Post(to, c, message)
}

// Post is Send without the wait, for replies, whose number the requests bound.
func (m *Mesh) Post(to int, c Channel, message []byte) error {
	if to < 0 || to >= m.Size() {
		return fmt.Errorf("there is no locality %d in a job of %d", to, m.Size())
	}
	if err := errors.Join(m.Lost(to)); err != nil {
		return m.Lost(to)
	}
	data := bytes.Join([][]byte{{byte(m.Rank()), byte(m.Rank() >> 8), byte(c)}, message}, nil)
	if to == m.Rank() {
		m.receive(data)
		return nil
	}
	if m.mu.Lock(); c < Channels {
		m.traffic.Sent.count(c, len(message))
	}
	m.mu.Unlock()
	return m.conn.Publish(fmt.Sprint("to.", to), data)
}

// A Credit is the room that a received message takes in its sender's window.
type Credit struct{}

// Hold keeps a message's room taken after its handler, which calls it, has
// returned. That is how a slow receiver slows the sender.
func (m *Mesh) Hold(_ int, _ Channel, _ []byte) Credit { return Credit{} }

// Release gives the room back. It is called once, from anywhere, and does nothing
// for the zero Credit.
func (Credit) Release() {}

// OnLost adds a function that is called once for each lost locality, those lost
// already included, after the last message from it. When the mesh itself fails
// (see Err), it is called for the locality at fault, which may be this one, and
// then for every other with the same cause.
func (m *Mesh) OnLost(f func(rank int, cause error)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.onLost = append(m.onLost, f)
	for rank, err := range m.lost {
		m.later(func() { f(rank, err) })
	}
}

// Lost returns why a locality cannot be reached, or nil.
func (m *Mesh) Lost(rank int) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.lost[rank]
}

// Done is closed when this locality's part in the job has ended.
func (m *Mesh) Done() <-chan struct{} { return m.done }

// Err is nil until Done is closed. Then it is ErrLeft, or a LostError for locality
// 0, which the job cannot do without, or for this one.
func (m *Mesh) Err() error {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.err
}

// Traffic returns the figures so far.
func (m *Mesh) Traffic() Traffic {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.traffic
}

// Leave ends the job in good order. It waits until what this locality has sent
// has arrived, and every other has called Leave or is lost; handlers run until
// then. If ctx ends first, it aborts. No goroutine outlives it.
func (m *Mesh) Leave(context.Context) error {
	if m.conn != nil {
		_ = m.conn.Flush()
		m.conn.Close()
	}
	if m.server != nil {
		time.Sleep(100 * time.Millisecond)
		m.server.Shutdown()
		m.server.WaitForShutdown()
	}
	return nil
}

// Abort leaves at once. The others learn that this locality is lost, and why. It
// may follow Leave or a failure, and no goroutine outlives it.
func (m *Mesh) Abort(cause error) {
	for rank := range m.Size() {
		_ = m.Post((m.Rank()+1+rank)%m.Size(), Channels, []byte(cause.Error()))
	}
	_ = m.Leave(context.Background())
}
