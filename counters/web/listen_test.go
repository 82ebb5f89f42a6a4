package web

import (
	"context"
	"io"
	"net"
	"net/http"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
)

func TestAnAddressWithoutAHostIsLoopback(t *testing.T) {
	for address, want := range map[string]string{
		":9464": "127.0.0.1:9464", "9464": "127.0.0.1:9464", "[]:80": "127.0.0.1:80",
		"[::1]:1": "[::1]:1", "localhost:http": "localhost:http", "0.0.0.0:9464": "0.0.0.0:9464",
	} {
		got, err := withHost(address)
		assert.NoError(t, err)
		assert.Equal(t, want, got)
	}
	for _, bad := range []string{"", ":", "localhost", "::1", "127.0.0.1", "http://localhost:1"} {
		_, err := withHost(bad)
		assert.ErrorContains(t, err, "is not PORT, :PORT or HOST:PORT", bad)
	}
}

func TestServeLetsARequestInProgressEnd(t *testing.T) {
	listener, err := Listen(":0")
	require.NoError(t, err)
	require.True(t, listener.Addr().(*net.TCPAddr).IP.IsLoopback())
	watched := &watchedListener{Listener: listener, closed: make(chan struct{})}
	ctx, stop := context.WithCancel(t.Context())
	served := make(chan error)
	go func() {
		served <- Serve(ctx, watched, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			stop()
			<-watched.closed
			assert.NoError(t, r.Context().Err())
			_, _ = io.WriteString(w, "whole")
		}))
	}()
	client := http.Client{Timeout: testenv.Patience}
	response, err := client.Get("http://" + listener.Addr().String())
	require.NoError(t, err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.Equal(t, "whole", string(body))
	require.NoError(t, <-served)
}

type watchedListener struct {
	net.Listener
	closed chan struct{}
}

func (l *watchedListener) Close() error {
	defer close(l.closed)
	return l.Listener.Close()
}

func TestServeReportsWhatStopsIt(t *testing.T) {
	listener, err := Listen("0")
	require.NoError(t, err)
	require.ErrorContains(t, Serve(t.Context(), listener, nil), "needs a handler")
	require.ErrorIs(t, Serve(t.Context(), listener, http.NotFoundHandler()), net.ErrClosed)
}
