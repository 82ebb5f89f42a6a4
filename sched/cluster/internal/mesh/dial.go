package mesh

import (
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"math"
	"net"
	"net/url"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
)

// A dialer makes the connections under nats.Connect.
type dialer struct {
	config   *Config
	path     Path
	embedded *server.Server // on locality 0, unless the path is External
	login    nats.Option
	tls      *tls.Config
	timeout  time.Duration

	// Of the attempt in progress.
	ctx                 context.Context
	err                 error // which nats.Connect would hide
	reached             bool
	askedForCertificate bool
	unwatch             func() bool
}

func (d *dialer) Dial(network, address string) (conn net.Conn, _ error) {
	switch {
	case d.config.Pipe != nil:
		conn, d.err = d.config.Pipe(d.embedded)
	case d.path == InProcess:
		conn, d.err = d.embedded.InProcessConn()
	default:
		conn, d.err = (&net.Dialer{Timeout: d.timeout}).DialContext(d.ctx, network, address)
	}
	if d.err != nil {
		return nil, d.err
	}
	if conn = newSpillConn(conn); d.config.Wrap != nil {
		conn = d.config.Wrap(conn)
	}
	d.reached, d.unwatch = true, context.AfterFunc(d.ctx, func() { conn.Close() })
	return conn, nil
}

func (d *dialer) InProcessConn() (net.Conn, error) { return d.Dial("", "") }

func (d *dialer) wantsTLS(address *url.URL) bool {
	return address.Scheme == "tls" || d.path != InProcess && d.config.TLS != TLS{}
}

// connect begins with TLS where it can. A server that is set to handshake_first says nothing
// before that, and any other answers in plain text at once, so neither costs a wait.
func (d *dialer) connect(ctx context.Context, address *url.URL) (c *connection, err error) {
	tlsFirst := d.path == External && d.wantsTLS(address)
	c, err = d.attempt(ctx, address, tlsFirst)
	if _, plain := errors.AsType[tls.RecordHeaderError](err); plain && tlsFirst {
		c, err = d.attempt(ctx, address, false)
	}
	if err != nil {
		return nil, d.explainTLS(err)
	}
	if limit := c.nats.MaxPayload(); limit < minPayload {
		c.nats.Close()
		return nil, fmt.Errorf("its max_payload is %d bytes, and a job needs %d", limit, minPayload)
	}
	return c, nil
}

func (d *dialer) attempt(ctx context.Context, address *url.URL, tlsFirst bool) (_ *connection, err error) {
	d.ctx, d.err, d.reached, d.askedForCertificate = ctx, nil, false, false
	d.tls.GetClientCertificate = d.certificate
	c := &connection{server: address.Host, broken: make(chan error, 1)}
	options := []nats.Option{
		d.login, nats.Name(fmt.Sprintf("spindle locality %d", d.config.Rank)),
		nats.NoReconnect(), nats.Timeout(d.timeout), nats.SetCustomDialer(d), nats.SkipHostLookup(),
		nats.MaxPingsOutstanding(math.MaxInt32), // the detector notices a silent server, in the job's own time
		// Publish then writes through to the spillConn. The links do the batching.
		nats.WriteBufferSize(1), nats.FlusherTimeout(0),
		nats.ClosedHandler(func(conn *nats.Conn) { c.fail(cmp.Or(conn.LastError(), nats.ErrConnectionClosed)) }),
		nats.ErrorHandler(func(_ *nats.Conn, _ *nats.Subscription, err error) {
			// A dropped message shows as a gap, and a failed write as a closed connection.
			if errors.Is(err, nats.ErrPermissionViolation) || errors.Is(err, nats.ErrMaxSubscriptionsExceeded) {
				c.fail(err)
			}
		}),
	}
	if d.wantsTLS(address) {
		options = append(options, nats.Secure(d.tls))
	}
	if tlsFirst {
		options = append(options, nats.TLSHandshakeFirst())
	}
	if d.path == InProcess {
		options = append(options, nats.InProcessServer(d))
	}
	c.nats, err = nats.Connect(address.String(), options...)
	if d.reached && !d.unwatch() && err == nil { // it is being closed
		c.nats.Close()
		err = context.Cause(ctx)
	}
	if err != nil {
		return nil, cmp.Or(d.err, err)
	}
	return c, nil
}

func (d *dialer) certificate(*tls.CertificateRequestInfo) (*tls.Certificate, error) {
	if d.askedForCertificate = true; d.tls.Certificates == nil {
		return new(tls.Certificate), nil
	}
	return &d.tls.Certificates[0], nil
}

// explainTLS adds what to change. Under TLS 1.3 a server judges the client's certificate
// after the handshake, so its refusal may show as no more than a closed connection.
func (d *dialer) explainTLS(err error) error {
	_, untrusted := errors.AsType[x509.UnknownAuthorityError](err)
	network, ofNetwork := errors.AsType[net.Error](err)
	hungUp := ofNetwork && !network.Timeout() || errors.Is(err, nats.ErrTLS) || errors.Is(err, nats.ErrConnectionClosed)
	switch {
	case untrusted:
		return fmt.Errorf("its certificate is not trusted; give its authority in --tls-ca: %w", err)
	case errors.Is(err, nats.ErrSecureConnWanted):
		return fmt.Errorf("it does not offer TLS, which tls:// and the --tls flags ask for: %w", err)
	case !d.askedForCertificate || !hungUp:
		return err
	case d.tls.Certificates == nil:
		return fmt.Errorf("it asks for a client certificate; give --tls-cert and --tls-key: %w", tlsRefusal{err})
	}
	return fmt.Errorf("it refused the client certificate %s: %w", d.config.TLS.Cert, tlsRefusal{err})
}

// A tlsRefusal is final, whichever error of the network shows it.
type tlsRefusal struct{ error }

func (tlsRefusal) Unwrap() error { return nats.ErrTLS }
