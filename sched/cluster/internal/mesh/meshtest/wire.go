package meshtest

import (
	"net"
	"sync"
)

// A wire is a locality's connection, which can be made to carry nothing for a while.
type wire struct {
	mu      sync.Mutex
	changed sync.Cond
	frozen  bool
}

func newWire() *wire {
	w := new(wire)
	w.changed.L = &w.mu
	return w
}

func (w *wire) setFrozen(frozen bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.frozen = frozen
	w.changed.Broadcast()
}

func (w *wire) wrap(inner net.Conn) net.Conn { return &conn{Conn: inner, wire: w} }

// A conn keeps what is written while it is frozen, as the kernel would.
type conn struct {
	net.Conn
	wire *wire

	// Guarded by wire.mu.
	closed  bool
	backlog []byte // not nil until all of it has been written
}

// thawed waits, with wire.mu held, until the connection can be used.
func (c *conn) thawed() {
	for c.wire.frozen && !c.closed {
		c.wire.changed.Wait()
	}
}

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.wire.mu.Lock()
	defer c.wire.mu.Unlock()
	if c.thawed(); c.closed {
		return 0, net.ErrClosed
	}
	return n, err
}

func (c *conn) Write(p []byte) (int, error) {
	c.wire.mu.Lock()
	if c.closed || !c.wire.frozen && c.backlog == nil {
		c.wire.mu.Unlock()
		return c.Conn.Write(p)
	}
	defer c.wire.mu.Unlock()
	if c.backlog == nil {
		c.backlog = []byte{}
		go c.catchUp()
	}
	c.backlog = append(c.backlog, p...)
	return len(p), nil
}

func (c *conn) catchUp() {
	c.wire.mu.Lock()
	defer c.wire.mu.Unlock()
	for c.thawed(); len(c.backlog) > 0 && !c.closed; c.thawed() {
		data := c.backlog
		c.backlog = []byte{}
		c.wire.mu.Unlock()
		_, _ = c.Conn.Write(data) // the reader finds a broken connection too
		c.wire.mu.Lock()
	}
	c.backlog = nil
}

func (c *conn) Close() error {
	c.wire.mu.Lock()
	c.closed = true
	c.wire.changed.Broadcast()
	c.wire.mu.Unlock()
	return c.Conn.Close()
}
