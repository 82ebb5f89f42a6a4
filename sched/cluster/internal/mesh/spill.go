package mesh

import (
	"net"
	"sync"
	"time"
)

// A spillConn is a connection whose Write never waits. What the kernel does not take
// at once goes to a backlog, which the links' shares bound.
//
// So a sender can write to the socket itself, without a goroutine in between, and
// yet a frozen server stops neither a worker nor the detector that has to notice it.
type spillConn struct {
	net.Conn
	writeNow func([]byte) int // what can be written without waiting; may be nil
	more     chan struct{}
	stopped  chan struct{}

	mu       sync.Mutex
	backlog  []byte
	spilling bool // the backlog, or what drain has taken from it, is not written yet
	err      error
}

// keptBacklog is the largest buffer that is used again.
const keptBacklog = 2 * maxShare

func newSpillConn(inner net.Conn) *spillConn {
	c := &spillConn{Conn: inner, writeNow: immediateWriter(inner), more: make(chan struct{}, 1), stopped: make(chan struct{})}
	go c.drain()
	return c
}

func (c *spillConn) Write(p []byte) (int, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err != nil {
		return 0, c.err
	}
	rest := p
	if !c.spilling && c.writeNow != nil {
		rest = p[c.writeNow(p):]
	}
	if c.backlog = append(c.backlog, rest...); len(rest) > 0 && !c.spilling {
		c.spilling = true
		c.more <- struct{}{} // drain took the last before it cleared spilling
	}
	return len(p), nil
}

func (c *spillConn) drain() {
	defer close(c.stopped)
	var data []byte
	for range c.more {
		for spilling := true; spilling; {
			if cap(data) > keptBacklog {
				data = nil
			}
			c.mu.Lock()
			data, c.backlog = c.backlog, data[:0]
			spilling = len(data) > 0
			c.spilling = spilling
			c.mu.Unlock()
			if spilling {
				// After an error, the reader gets what the server sent last, and then fails too.
				if _, err := c.Conn.Write(data); err != nil {
					c.fail(err)
					return
				}
			}
		}
	}
}

func (c *spillConn) fail(err error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.err == nil {
		c.err, c.backlog = err, nil
		close(c.more)
	}
}

// Close drops the backlog.
func (c *spillConn) Close() error {
	c.fail(net.ErrClosed)
	err := c.Conn.Close()
	<-c.stopped
	return err
}

func (c *spillConn) SetDeadline(t time.Time) error    { return c.SetReadDeadline(t) }
func (c *spillConn) SetWriteDeadline(time.Time) error { return nil }
