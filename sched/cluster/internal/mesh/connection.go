package mesh

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"net"
	"net/url"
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
	access, err := accessOptions(c, path)
	if err != nil {
		return nil, err
	}
	d := dialer{wrap: c.Wrap, timeout: c.JoinTime}
	switch path {
	case InProcess:
		d.inProcess, servers[0].Scheme = embedded, "nats"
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
		conn, err := d.connect(ctx, server, fmt.Sprintf("spindle locality %d", c.Rank), access)
		switch {
		case err == nil:
			return conn, nil
		case ctx.Err() != nil:
			return nil, errors.Join(latest, fmt.Errorf("no NATS server answered at %s: %w", server.Host, context.Cause(ctx)))
		case errors.Is(err, nats.ErrAuthorization) && path != External:
			return nil, fmt.Errorf("locality 0's server at %s refused the job's secret: it is wrong, or another job listens there", server.Host)
		case errors.Is(err, nats.ErrAuthorization):
			return nil, fmt.Errorf("the NATS server at %s refused the credentials: %w", server.Host, err)
		case !isPassing(err, d.reached && c.TLS != TLS{}):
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

// isPassing reports whether another try may fare better. Under TLS, hanging up is how
// a server refuses a certificate.
func isPassing(err error, underTLS bool) bool {
	network, ofNetwork := errors.AsType[net.Error](err)
	if ofNetwork && network.Timeout() {
		return true
	}
	return !underTLS && !errors.Is(err, nats.ErrTLS) && (ofNetwork || errors.Is(err, io.EOF))
}

// A dialer makes the connections under nats.Connect.
type dialer struct {
	inProcess *embeddedServer // or nil
	wrap      func(net.Conn) net.Conn
	timeout   time.Duration

	// Of the attempt in progress.
	ctx     context.Context
	err     error // which nats.Connect would hide
	reached bool
	unwatch func() bool
}

func (d *dialer) Dial(network, address string) (conn net.Conn, _ error) {
	if d.inProcess != nil {
		conn, d.err = d.inProcess.InProcessConn()
	} else {
		conn, d.err = (&net.Dialer{Timeout: d.timeout}).DialContext(d.ctx, network, address)
	}
	if d.err != nil {
		return nil, d.err
	}
	if conn = newSpillConn(conn); d.wrap != nil {
		conn = d.wrap(conn)
	}
	d.reached, d.unwatch = true, context.AfterFunc(d.ctx, func() { conn.Close() })
	return conn, nil
}

func (d *dialer) InProcessConn() (net.Conn, error) { return d.Dial("", "") }

func (d *dialer) connect(ctx context.Context, server *url.URL, name string, access []nats.Option) (_ *connection, err error) {
	d.ctx, d.err, d.reached = ctx, nil, false
	c := &connection{server: server.Host, broken: make(chan error, 1)}
	options := append([]nats.Option{
		nats.Name(name), nats.NoReconnect(), nats.Timeout(d.timeout), nats.SetCustomDialer(d), nats.SkipHostLookup(),
		nats.MaxPingsOutstanding(math.MaxInt32), // the watch notices a silent server, in the job's own time
		// Publish then writes through to the spillConn. The links do the batching.
		nats.WriteBufferSize(1), nats.FlusherTimeout(0),
		nats.ClosedHandler(func(conn *nats.Conn) { c.fail(cmp.Or(conn.LastError(), nats.ErrConnectionClosed)) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			// A dropped message shows as a gap, and a failed write as a closed connection.
			if errors.Is(err, nats.ErrPermissionViolation) || errors.Is(err, nats.ErrMaxSubscriptionsExceeded) {
				c.fail(err)
			}
		}),
	}, access...)
	if d.inProcess != nil {
		options = append(options, nats.InProcessServer(d))
	}
	c.nats, err = nats.Connect(server.String(), options...)
	if d.reached && !d.unwatch() && err == nil { // it is being closed
		c.nats.Close()
		err = context.Cause(ctx)
	}
	if err != nil {
		return nil, cmp.Or(d.err, err)
	}
	if limit := c.nats.MaxPayload(); limit < minPayload {
		c.nats.Close()
		return nil, fmt.Errorf("its max_payload is %d bytes, and a job needs %d", limit, minPayload)
	}
	return c, nil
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
