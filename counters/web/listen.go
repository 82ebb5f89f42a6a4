package web

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strings"
	"time"

	"github.com/spindle/spindle/internal/text"
)

const (
	headerTimeout = 10 * time.Second
	idleTimeout   = 2 * time.Minute
	grace         = 10 * time.Second
)

// Listen listens on a TCP address. Unlike in [net.Listen], one without a host,
// such as ":9464" or "9464", means 127.0.0.1: to be reached from other machines,
// name a host, such as "0.0.0.0:9464". Port 0 is any free port.
func Listen(address string) (net.Listener, error) {
	full, err := withHost(address)
	if err != nil {
		return nil, err
	}
	return net.Listen("tcp", full)
}

func withHost(address string) (string, error) {
	host, port, err := net.SplitHostPort(address)
	if strings.Trim(address, "0123456789") == "" {
		host, port, err = "", address, nil
	}
	if err != nil || port == "" {
		return "", fmt.Errorf("the address %s is not PORT, :PORT or HOST:PORT", text.Quote(address))
	}
	return net.JoinHostPort(cmp.Or(host, "127.0.0.1"), port), nil
}

// Serve answers requests until ctx is done, and closes the listener. Requests in
// progress then have 10 seconds to end; it returns nil if they did.
func Serve(ctx context.Context, listener net.Listener, handler http.Handler) error {
	if handler == nil { // net/http would take it for DefaultServeMux
		return errors.Join(errors.New("web: Serve needs a handler"), listener.Close())
	}
	server := &http.Server{Handler: handler, ReadHeaderTimeout: headerTimeout, IdleTimeout: idleTimeout}
	ended := make(chan error, 1)
	go func() { ended <- server.Serve(listener) }()
	select {
	case err := <-ended:
		return errors.Join(err, server.Close())
	case <-ctx.Done():
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), grace)
	defer cancel()
	if err := server.Shutdown(ctx); err != nil {
		return errors.Join(fmt.Errorf("wait for the requests in progress: %w", err), server.Close())
	}
	if err := <-ended; !errors.Is(err, http.ErrServerClosed) {
		return err
	}
	return nil
}
