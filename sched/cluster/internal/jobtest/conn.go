package jobtest

import (
	"net"
	"sync"
)

// A cable is a locality's connection, which can be made to carry nothing for a while.
type cable struct {
	mu      sync.Mutex
	changed sync.Cond
	frozen  bool
}

func newCable() *cable {
	w := new(cable)
	w.changed.L = &w.mu
	return w
}

func (w *cable) setFrozen(frozen bool) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.frozen = frozen
	w.changed.Broadcast()
}

func (w *cable) wrap(inner net.Conn) net.Conn { return &conn{Conn: inner, cable: w} }

// A conn keeps what is written while it is frozen, as the kernel would.
type conn struct {
	net.Conn
	cable *cable

	// Guarded by cable.mu.
	closed  bool
	backlog []byte // not nil until all of it has been written
}

// thawed waits, with cable.mu held, until the connection can be used.
func (c *conn) thawed() {
	for c.cable.frozen && !c.closed {
		c.cable.changed.Wait()
	}
}

func (c *conn) Read(p []byte) (int, error) {
	n, err := c.Conn.Read(p)
	c.cable.mu.Lock()
	defer c.cable.mu.Unlock()
	if c.thawed(); c.closed {
		return 0, net.ErrClosed
	}
	return n, err
}

func (c *conn) Write(p []byte) (int, error) {
	c.cable.mu.Lock()
	if c.closed || !c.cable.frozen && c.backlog == nil {
		c.cable.mu.Unlock()
		return c.Conn.Write(p)
	}
	defer c.cable.mu.Unlock()
	if c.backlog == nil {
		c.backlog = []byte{}
		go c.catchUp()
	}
	c.backlog = append(c.backlog, p...)
	return len(p), nil
}

func (c *conn) catchUp() {
	c.cable.mu.Lock()
	defer c.cable.mu.Unlock()
	for c.thawed(); len(c.backlog) > 0 && !c.closed; c.thawed() {
		data := c.backlog
		c.backlog = []byte{}
		c.cable.mu.Unlock()
		_, _ = c.Conn.Write(data) // the reader finds a broken connection too
		c.cable.mu.Lock()
	}
	c.backlog = nil
}

func (c *conn) Close() error {
	c.cable.mu.Lock()
	c.closed = true
	c.cable.changed.Broadcast()
	c.cable.mu.Unlock()
	return c.Conn.Close()
}
