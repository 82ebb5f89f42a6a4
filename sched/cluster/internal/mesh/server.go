package mesh

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"math"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
)

const (
	loopback    = "127.0.0.1"
	wrongSecret = "something came with a wrong secret"
)

// isLoopback looks up no name, since the answer could differ when it is used.
func isLoopback(host string) bool {
	return strings.EqualFold(host, "localhost") || net.ParseIP(host).IsLoopback()
}

// token makes a secret safe for the protocol's JSON, and unlike a bcrypt hash, which
// the server would take it for.
func token(secret string) string { return url.QueryEscape(secret) }

type embeddedServer struct {
	*server.Server
	url string
	log serverLog
}

// listenAddress returns port 0 for any free one.
func listenAddress(c *Config) (host string, port int, err error) {
	host, portText, err := net.SplitHostPort(c.Listen)
	if err != nil { // a host alone, or nothing
		host = strings.Trim(c.Listen, "[]")
	}
	if c.Address != "" {
		known, err := parseServers(c.Address, c)
		if err != nil {
			return "", 0, err
		}
		portText = cmp.Or(portText, known[0].Port(), strconv.Itoa(server.DEFAULT_PORT))
		if c.Listen == "" {
			host = known[0].Hostname()
		}
	}
	number, err := strconv.ParseUint(cmp.Or(portText, "0"), 10, 16)
	switch {
	case err != nil || strings.ContainsAny(host, "/@ "):
		return "", 0, fmt.Errorf("cannot listen on %q: it is not HOST or HOST:PORT", cmp.Or(c.Listen, c.Address))
	case number == 0 && c.Address != "":
		return "", 0, fmt.Errorf("will not listen on a random port, since the others connect to %s", c.Address)
	case host == "" || strings.EqualFold(host, "localhost"):
		host = loopback
	}
	return host, int(number), nil
}

// serverOptions refuses a server that others could reach, or listen in on, by accident.
func serverOptions(c *Config) (*server.Options, error) {
	host, port, err := listenAddress(c)
	if err != nil {
		return nil, err
	}
	options := &server.Options{
		Host: host, Port: cmp.Or(port, server.RANDOM_PORT), DontListen: c.Pipe != nil,
		Authorization: token(c.Secret),
		NoSigs:        true, NoSystemAccount: true,
		MaxPayload: maxChunk, MaxPending: int64(backlogLimit(c.Size)), MaxConn: 2 * MaxSize,
		AuthTimeout: c.JoinTime.Seconds(), TLSTimeout: c.JoinTime.Seconds(),
		// Only the detector gives a locality up. The server would take a stall of its own for the client's.
		WriteDeadline: 365 * 24 * time.Hour, MaxPingsOut: math.MaxInt32,
	}
	switch {
	case c.TLS.Cert != "":
		certificate, err := loadCertificate(c.TLS)
		if err != nil {
			return nil, err
		}
		options.TLSConfig = &tls.Config{Certificates: certificate, MinVersion: tls.VersionTLS13}
	case !isLoopback(host) && !c.Insecure:
		return nil, fmt.Errorf("will not listen on %s without TLS, since it is not loopback: give a certificate and its key, or allow an insecure network", host)
	}
	return options, nil
}

func startServer(c *Config) (*embeddedServer, error) {
	options, err := serverOptions(c)
	if err != nil {
		return nil, err
	}
	address := url.URL{Scheme: "nats"}
	if options.TLSConfig != nil {
		address.Scheme = "tls"
	}
	host := options.Host
	if net.ParseIP(host).IsUnspecified() {
		if host, err = os.Hostname(); err != nil {
			return nil, fmt.Errorf("cannot tell the others where to connect: %w", err)
		}
	}
	s := new(embeddedServer)
	if s.Server, err = server.NewServer(options); err != nil {
		return nil, fmt.Errorf("cannot start the NATS server: %w", err)
	}
	s.SetLogger(&s.log, false, false)
	s.Start() // returns once it listens, or has failed to
	listener, ok := s.Addr().(*net.TCPAddr)
	if options.DontListen {
		listener = new(net.TCPAddr)
	} else if !ok {
		s.stop(c.FailureTime)
		return nil, fmt.Errorf("cannot start the NATS server: %v", s.log.fatal.Load())
	}
	address.Host = net.JoinHostPort(host, strconv.Itoa(listener.Port))
	s.url = address.String()
	return s, nil
}

func (s *embeddedServer) hasSubscriber(subject string) bool {
	return s.GlobalAccount().SubscriptionInterest(subject)
}

// stop has a limit, since the server offers no way to end a write to a frozen client.
func (s *embeddedServer) stop(limit time.Duration) {
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		s.Shutdown()
		s.WaitForShutdown()
	}()
	select {
	case <-stopped:
	case <-time.After(limit):
	}
}

// A serverLog prints nothing, and keeps what explains a failure. The stock one
// would end the process.
type serverLog struct {
	fatal      atomic.Value // a string
	turnedAway atomic.Value // a string: why the latest client was
}

func (l *serverLog) Fatalf(format string, v ...any) { l.fatal.Store(fmt.Sprintf(format, v...)) }

func (l *serverLog) Errorf(format string, v ...any) {
	line := fmt.Sprintf(format, v...)
	if _, cause, ok := strings.Cut(line, "TLS handshake error: "); ok {
		l.turnedAway.Store(fmt.Sprintf("a TLS handshake has failed: %.200q", cause))
	} else if strings.Contains(line, server.ErrAuthentication.Error()) {
		l.turnedAway.Store(wrongSecret)
	}
}

func (*serverLog) Noticef(string, ...any) {}
func (*serverLog) Warnf(string, ...any)   {}
func (*serverLog) Debugf(string, ...any)  {}
func (*serverLog) Tracef(string, ...any)  {}
