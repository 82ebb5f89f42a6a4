package mesh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/nats-io/nats.go"
)

// minPayload is the least max_payload that greetings and notices fit into.
const minPayload = 16 * kib

// A connection is a locality's one link to NATS. It is never made again: what was
// on the way when it broke is gone.
type connection struct {
	nats   *nats.Conn
	server string     // HOST:PORT
	broken chan error // has the first reason why it is of no more use
}

// connect tries until ctx is done, or a server says no.
func connect(ctx context.Context, c *Config, path Path, embedded *embeddedServer) (*connection, error) {
	list := cmp.Or(c.URL, c.Address)
	if embedded != nil {
		list = embedded.url
	}
	servers, err := parseServers(list, c)
	if err != nil {
		return nil, err
	}
	d := dialer{config: c, path: path, timeout: c.JoinTime}
	if d.login, err = login(c, path); err != nil {
		return nil, err
	}
	if d.tls, err = clientTLS(c, path); err != nil {
		return nil, err
	}
	if embedded != nil {
		d.embedded = embedded.Server
	}
	switch path {
	case InProcess:
		servers[0].Scheme = "nats"
	case External: // it should be up already, whereas locality 0 may start late
		d.timeout = min(c.JoinTime, max(c.FailureTime, DefaultFailureTime))
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, d.timeout, timeLimit(d.timeout))
		defer cancel()
		d.timeout /= time.Duration(len(servers)) // a frozen node leaves time for the others
	}

	var latest error
	for try, pause := 0, firstRetry; ; try++ {
		server := servers[(c.Rank+try)%len(servers)] // which spreads a job over a cluster
		conn, err := d.connect(ctx, server)
		switch {
		case err == nil:
			return conn, nil
		case ctx.Err() != nil:
			var hint string
			if d.reached && path == External && !d.wantsTLS(server) {
				hint = ", which took the connection (one that is set to handshake_first needs tls://)"
			}
			return nil, errors.Join(latest, fmt.Errorf("no NATS server answered at %s%s: %w", server.Host, hint, context.Cause(ctx)))
		case errors.Is(err, nats.ErrAuthorization) && path != External:
			return nil, fmt.Errorf("locality 0's server at %s refused the job's secret: it is wrong, or another job listens there", server.Host)
		case errors.Is(err, nats.ErrAuthorization):
			return nil, fmt.Errorf("the NATS server at %s refused the credentials: %w", server.Host, err)
		case !isTransient(err):
			return nil, fmt.Errorf("cannot use the NATS server at %s: %w", server.Host, err)
		}
		if latest = err; (try+1)%len(servers) == 0 {
			select {
			case <-time.After(pause):
			case <-ctx.Done():
			}
			pause = min(2*pause, lastRetry)
		}
	}
}

// isTransient reports whether another try may fare better.
func isTransient(err error) bool {
	network, ofNetwork := errors.AsType[net.Error](err)
	if ofNetwork && network.Timeout() {
		return true
	}
	return !errors.Is(err, nats.ErrTLS) && (ofNetwork || errors.Is(err, io.EOF))
}

func (c *connection) fail(err error) {
	select {
	case c.broken <- err:
	default:
	}
}

func (c *connection) publish(subject string, data []byte) {
	if err := c.nats.Publish(subject, data); errors.Is(err, nats.ErrMaxPayload) {
		c.fail(err) // other errors close the connection, once the reader has had the last messages
	}
}

// serve hands a subject's messages to a function, in order.
func (c *connection) serve(subject string, limit int, handle func([]byte)) (*nats.Subscription, error) {
	s, err := c.nats.Subscribe(subject, func(message *nats.Msg) { handle(message.Data) })
	if err != nil {
		return nil, err
	}
	return s, s.SetPendingLimits(limit/overhead, limit)
}

// collect gathers the messages of some subjects. Unlike those for serve, they can
// still be read when the connection has closed. Beyond room, they are dropped.
func (c *connection) collect(room int, subjects ...string) (chan *nats.Msg, error) {
	inbox := make(chan *nats.Msg, room)
	for _, subject := range subjects {
		if _, err := c.nats.ChanSubscribe(subject, inbox); err != nil {
			return nil, err
		}
	}
	return inbox, nil
}

func (c *connection) close(flush bool, patience time.Duration) {
	// In steps, so that a stall of the machine does not use up the time.
	const steps = 20
	for i := 0; flush && i < steps; i++ {
		flush = errors.Is(c.nats.FlushTimeout(patience/steps), nats.ErrTimeout)
	}
	c.nats.Close()
}
