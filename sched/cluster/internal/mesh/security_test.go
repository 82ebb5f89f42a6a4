package mesh_test

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"net"
	"os"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/sched/cluster/internal/jobtest"
	"github.com/spindle/spindle/sched/cluster/internal/mesh"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// These checks open no socket.
func TestOffLoopbackNeedsTLSOrAnOptOut(t *testing.T) {
	for listen, want := range map[string]string{"": "127.0.0.1:-1", ":4222": "127.0.0.1:4222", "LocalHost": "127.0.0.1:-1", "[::1]:1": "[::1]:1", "::1": "[::1]:-1"} {
		require.Equal(t, want, must(mesh.CheckListen(mesh.Config{Listen: listen})))
	}
	files := jobtest.Certificate(t)
	for _, address := range []string{"0.0.0.0:4222", "[::]:4222", "192.0.2.1", "localhost.invalid:1"} {
		_, err := mesh.CheckListen(mesh.Config{Listen: address})
		require.ErrorContains(t, err, "without TLS")
		_, err = mesh.CheckListen(mesh.Config{Listen: address, TLS: mesh.TLS{CA: files.CA}})
		require.ErrorContains(t, err, "without TLS")
		must(mesh.CheckListen(mesh.Config{Listen: address, Insecure: true}))
		must(mesh.CheckListen(mesh.Config{Listen: address, TLS: files}))

		require.ErrorContains(t, mesh.CheckServers(mesh.Config{URL: "localhost:1," + address}), "without TLS")
		require.NoError(t, mesh.CheckServers(mesh.Config{URL: address, Insecure: true}))
		require.NoError(t, mesh.CheckServers(mesh.Config{URL: "tls://" + address}))
	}
}

func TestTheEmbeddedServerSpeaksTLS(t *testing.T) {
	files := jobtest.Certificate(t)
	var c mesh.Config
	job := jobtest.Job(t, 3, func(c *mesh.Config) { c.TLS = []mesh.TLS{files, {CA: files.CA}, {Cert: files.Cert}}[c.Rank] }, noting(&c))
	require.True(t, strings.HasPrefix(c.Address, "tls://127.0.0.1:"), c.Address)
	requireConnected(t, job...)
	c.TLS = mesh.TLS{CA: jobtest.Certificate(t).CA}
	require.ErrorContains(t, next(t, joining(t.Context(), c)), "unknown authority")
}

func TestEachKindOfCredentialsOpensAnExistingServer(t *testing.T) {
	for name, c := range jobtest.AuthMethods(t) {
		t.Run(name, func(t *testing.T) {
			url := jobtest.Server(t, c.Server).ClientURL()
			job := jobtest.Job(t, 2, through(url), func(config *mesh.Config) { config.Credentials, config.TLS = c.Credentials, c.TLS })
			requireConnected(t, job...)

			without := patient(1, 2, url)
			without.TLS.CA = c.TLS.CA
			want := map[bool]string{true: "refused the credentials", false: "cannot use the NATS server"}[c.TLS.CA == ""]
			require.ErrorContains(t, next(t, joining(t.Context(), without)), want)
		})
	}
}

func TestTLSWorksInEitherOrderAndItsFailuresNameTheirCauses(t *testing.T) {
	files, other, trusted := jobtest.Certificate(t), jobtest.Certificate(t), x509.NewCertPool()
	trusted.AppendCertsFromPEM(must(os.ReadFile(files.CA)))
	failure := func(url string, files mesh.TLS) error {
		c := patient(1, 2, url)
		c.TLS = files
		return next(t, joining(t.Context(), c))
	}
	for _, first := range []bool{false, true} {
		for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
			url := jobtest.Server(t, server.Options{TLSHandshakeFirst: first, TLSVerify: true, TLSConfig: &tls.Config{
				Certificates: []tls.Certificate{must(tls.LoadX509KeyPair(files.Cert, files.Key))},
				ClientCAs:    trusted, ClientAuth: tls.RequireAndVerifyClientCert, MaxVersion: version,
			}}).ClientURL()
			requireConnected(t, jobtest.Job(t, 2, through(url), func(c *mesh.Config) { c.TLS = files })...)
			require.ErrorContains(t, failure(url, mesh.TLS{}), "its certificate is not trusted")
			require.ErrorContains(t, failure(url, mesh.TLS{CA: files.CA}), "it asks for a client certificate")
			require.ErrorContains(t, failure(url, mesh.TLS{CA: files.CA, Cert: other.Cert, Key: other.Key}), "it refused the client certificate")
			require.ErrorContains(t, failure(strings.Replace(url, "127.0.0.1", "localhost", 1), files), "wanted to match localhost")
		}
	}
	require.ErrorContains(t, failure(jobtest.Server(t, server.Options{}).ClientURL(), files), "it does not offer TLS")
}

func TestASilentServerMayBeWaitingForTLS(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		c := patient(1, 2, "127.0.0.1:1")
		c.Pipe = func(*server.Server) (net.Conn, error) {
			near, _ := net.Pipe()
			return near, nil
		}
		_, err := mesh.Join(context.Background(), c)
		require.ErrorContains(t, err, "handshake_first needs tls://")
	})
}

func TestAServerThatCannotCarryTheJobIsRefused(t *testing.T) {
	c := patient(0, 2, jobtest.Server(t, server.Options{MaxPayload: 1000}).ClientURL())
	require.ErrorContains(t, next(t, joining(t.Context(), c)), "its max_payload is 1000 bytes")

	limited := &server.User{Username: "u", Password: "p", Permissions: &server.Permissions{Subscribe: &server.SubjectPermission{Deny: []string{"spindle.>"}}}}
	c = patient(0, 2, jobtest.Server(t, server.Options{Users: []*server.User{limited}}).ClientURL())
	c.Credentials = mesh.Credentials{User: "u", Password: "p"}
	require.ErrorIs(t, next(t, joining(t.Context(), c)), nats.ErrPermissionViolation)
}

func TestAWrongSecretIsRefusedAndHarmsNobody(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		for _, path := range []jobtest.Option{inMemory(), externalInMemory(t)} {
			var c mesh.Config
			job := jobtest.Job(t, 2, path, func(c *mesh.Config) { c.Secret = "$2a$11$\xff right" }, noting(&c))
			c.Secret, c.Wrap = "$2a$11$\xfe right", nil
			err := next(t, joining(t.Context(), c))
			require.ErrorContains(t, err, "refused the job's secret")
			require.NotContains(t, err.Error(), "right")
			requireConnected(t, job...)
		}
	})
}

func TestJobsOnOneServerDoNotMeet(t *testing.T) {
	path := external(t)
	first := jobtest.Job(t, 2, path)
	second := jobtest.Job(t, 2, path, func(c *mesh.Config) { c.Job = "a.b > * \r\n" })
	requireConnected(t, first...)
	requireConnected(t, second...)
	require.Zero(t, first[0].Traffic().Refused+second[0].Traffic().Refused)
}

func TestFramesThatAreNotTheJobsAreRefusedAndCounted(t *testing.T) {
	for name, path := range map[string]jobtest.Option{"embedded": through(""), "external": external(t)} {
		t.Run(name, func(t *testing.T) {
			var c mesh.Config
			job := jobtest.Job(t, 2, path, noting(&c))
			requireConnected(t, job...)
			conn := client(t, c.URL+c.Address, nats.Token(c.Secret))
			subject := mesh.LinkSubject(c, 0)
			copies := must(conn.SubscribeSync(subject))
			require.NoError(t, conn.Flush())
			messages := inbox(job[0], mesh.Actions)
			text := bytes.Repeat([]byte("an action "), 20)
			require.NoError(t, job[1].Post(0, mesh.Actions, text))
			require.Equal(t, text, next(t, messages))
			var frame []byte
			for len(frame) < len(text) {
				frame = must(copies.NextMsg(testenv.Patience)).Data
			}
			require.Equal(t, name == "embedded", bytes.Contains(frame, text), "a shared server sees no text")

			later := bytes.Clone(frame)
			later[10]++ // its serial
			bad := [][]byte{nil, {1}, frame, frame[:len(frame)-1], later, noise()[:200], noise()[:1<<20]}
			for _, data := range bad {
				require.NoError(t, conn.Publish(subject, data))
				require.NoError(t, conn.Publish(mesh.NoticeSubject(c, 0), data))
			}
			testenv.Await(t, "the count", func() bool { return job[0].Traffic().Refused == int64(2*len(bad)) })
			requireConnected(t, job...)
			require.Empty(t, messages)
		})
	}
}
