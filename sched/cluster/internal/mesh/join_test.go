package mesh_test

import (
	"context"
	"fmt"
	"net"
	"strings"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/config/parts"
	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/sched/cluster/internal/jobtest"
	"github.com/spindle/spindle/sched/cluster/internal/mesh"
)

// joining starts a Join that is expected to fail.
func joining(ctx context.Context, c mesh.Config) <-chan error {
	result := make(chan error, 1)
	go func() {
		m, err := mesh.Join(ctx, c)
		if err == nil {
			m.Abort(nil)
		}
		result <- err
	}()
	return result
}

func patient(rank, size int, url string) mesh.Config {
	return mesh.Config{Rank: rank, Size: size, URL: url, Secret: "open sesame", JoinTime: testenv.Patience, FailureTime: 4 * testenv.Patience}
}

func TestAMismatchIsToldToEveryLocality(t *testing.T) {
	long := strings.Repeat("\xff<", 10_000)
	for want, change := range map[string]jobtest.Option{
		`locality 2 runs a different program than locality 0: "other", not ""`:     only(2, func(c *mesh.Config) { c.Program = "other" }),
		"locality 3 runs a different program":                                      func(c *mesh.Config) { c.Program = fmt.Sprint(long, c.Rank == 3) },
		"locality 2 takes the job's size to be 5, and locality 0 takes it to be 4": only(2, func(c *mesh.Config) { c.Size = 5 }),
		"two processes claim to be locality 1":                                     only(2, func(c *mesh.Config) { c.Rank = 1 }),
	} {
		for _, path := range []jobtest.Option{through(""), external(t)} {
			_, errs := jobtest.TryJob(t, 4, path, change)
			for _, err := range errs {
				require.ErrorContains(t, err, want)
			}
		}
	}
}

func TestAnotherProtocolIsRefused(t *testing.T) {
	url := jobtest.Server(t, server.Options{}).ClientURL()
	root, member := joining(t.Context(), patient(0, 3, url)), joining(t.Context(), patient(1, 3, url))
	conn := client(t, url)
	testenv.Await(t, "the refusal", func() bool {
		require.NoError(t, conn.Publish(mesh.HelloOfNextProtocol(patient(2, 3, url))))
		return len(root) > 0
	})
	for _, result := range []<-chan error{root, member} {
		require.ErrorContains(t, next(t, result), "locality 2 speaks protocol version 3, and locality 0 version 2")
	}
}

func TestTwoRootsRefuseEachOther(t *testing.T) {
	c := patient(0, 2, jobtest.Server(t, server.Options{}).ClientURL())
	first, second := joining(t.Context(), c), joining(t.Context(), c)
	for _, result := range []<-chan error{first, second} {
		require.ErrorContains(t, next(t, result), "two processes claim to be locality 0")
	}
}

func TestALatecomerDoesNotDisturbARunningJob(t *testing.T) {
	var c mesh.Config
	job := jobtest.Job(t, 2, noting(&c))
	require.ErrorContains(t, next(t, joining(t.Context(), c)), "two processes claim to be locality 1")
	requireConnected(t, job...)
}

func TestThoseWhoDidNotArriveAreNamed(t *testing.T) {
	onFakeClock(t, func(t *testing.T) {
		for want, c := range map[string]mesh.Config{
			"locality 0 cannot join the job: locality 1 did not arrive: 1m0s have passed": patient(0, 2, ""),
			"localities 1, 2, 3, 4, 5, 6, 7, 8 and 91 more did not arrive":                patient(0, 100, ""),
			"locality 1 cannot join the job: locality 0 did not arrive":                   patient(1, 2, ""),
		} {
			if inMemory()(&c); c.Rank != 0 {
				externalInMemory(t)(&c)
			}
			_, err := mesh.Join(t.Context(), c)
			require.ErrorContains(t, err, want)
			require.ErrorIs(t, err, context.DeadlineExceeded)
		}
	})
}

// These checks open no socket.
func TestLocality0ListensWhereTheOthersConnect(t *testing.T) {
	for flags, want := range map[[2]string]string{
		{"", ""}:                             "127.0.0.1:-1",
		{"", "127.0.0.2:4333"}:               "127.0.0.2:4333",
		{"", "nats://127.0.0.2:4333"}:        "127.0.0.2:4333",
		{"", "localhost"}:                    "127.0.0.1:4222",
		{"127.0.0.1", "127.0.0.2:4333"}:      "127.0.0.1:4333",
		{"::1", "localhost:4333"}:            "[::1]:4333",
		{"127.0.0.1:", "localhost:4333"}:     "127.0.0.1:4333",
		{"127.0.0.1:5000", "localhost:4333"}: "127.0.0.1:5000",
	} {
		require.Equal(t, want, must(mesh.CheckListen(mesh.Config{Listen: flags[0], Address: flags[1]})), flags)
	}
	_, err := mesh.CheckListen(mesh.Config{Listen: "127.0.0.1:0", Address: "127.0.0.1:4333"})
	require.ErrorContains(t, err, "will not listen on a random port")
}

func TestOneThatGivesUpEndsTheWaitOfAll(t *testing.T) {
	url := jobtest.Server(t, server.Options{}).ClientURL()
	conn := client(t, url)
	answers, err := conn.SubscribeSync("spindle.*.answer.*")
	require.NoError(t, err)
	require.NoError(t, conn.Flush())
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	root, member := joining(t.Context(), patient(0, 3, url)), joining(ctx, patient(1, 3, url))
	_, err = answers.NextMsg(testenv.Patience)
	require.NoError(t, err)
	cancel()
	require.ErrorIs(t, next(t, member), context.Canceled)
	const want = "locality 2 did not arrive: locality 1 gave up waiting"
	for message := ""; !strings.Contains(message, want); {
		answer, err := answers.NextMsg(testenv.Patience)
		require.NoError(t, err)
		message = string(answer.Data)
	}
	require.ErrorContains(t, next(t, joining(t.Context(), patient(2, 3, url))), want)
	require.ErrorContains(t, next(t, root), want)
}

func TestALocalityWaitsForItsServer(t *testing.T) {
	// The first try ends as if the server had hung up.
	var tries int
	job := jobtest.Job(t, 2, only(1, func(c *mesh.Config) {
		c.Wrap = func(conn net.Conn) net.Conn {
			if tries++; tries == 1 {
				conn.Close()
			}
			return conn
		}
	}))
	require.Equal(t, 2, tries)
	requireConnected(t, job...)
}

func TestABusyPortIsAnError(t *testing.T) {
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer taken.Close()
	c := patient(0, 2, "")
	c.Listen = taken.Addr().String()
	require.ErrorContains(t, next(t, joining(t.Context(), c)), "Error listening on port: "+c.Listen)
}

func TestBadConfigurationsAreRefused(t *testing.T) {
	const url = "nats://127.0.0.1:1" // never dialled
	for want, change := range map[string]func(*mesh.Config){
		"a job has 1 to 65536 localities, not 0":   func(c *mesh.Config) { c.Size = 0 },
		"there is no locality 2 in a job of 2":     func(c *mesh.Config) { c.Rank = 2 },
		"the job has no secret":                    func(c *mesh.Config) { c.Secret = "" },
		"the address of locality 0 is unknown":     func(c *mesh.Config) { c.Rank = 1 },
		"the failure time, 1ns, is under 10ms":     func(c *mesh.Config) { c.FailureTime = 1 },
		"it is not HOST or HOST:PORT":              func(c *mesh.Config) { c.Listen = "localhost:70000" },
		"must be given together":                   func(c *mesh.Config) { c.TLS.Cert = "a.pem" },
		"cannot load the certificate a.pem":        func(c *mesh.Config) { c.TLS = mesh.TLS{Cert: "a.pem", Key: "b.pem"} },
		"no URL names one":                         func(c *mesh.Config) { c.Credentials.Token = "x" },
		"external cannot work: no URL":             func(c *mesh.Config) { c.Settings = parts.Values{"transport": "external"} },
		"transport-in-process-chunk":               func(c *mesh.Config) { c.Settings = parts.Values{"transport-in-process-chunk": "5"} },
		"embedded cannot work: a URL selects":      func(c *mesh.Config) { c.URL, c.Settings = url, parts.Values{"transport": "^external"} },
		"give one kind of NATS credentials":        func(c *mesh.Config) { c.URL, c.Credentials = url, mesh.Credentials{Token: "x", User: "y"} },
		"cannot read the NATS credentials":         func(c *mesh.Config) { c.URL, c.Credentials.File = url, "missing.creds" },
		"main_test.go holds no PEM certificate":    func(c *mesh.Config) { c.URL, c.TLS.CA = url, "main_test.go" },
		"or a URL with nats:// or tls://":          func(c *mesh.Config) { c.URL = "ws://127.0.0.1:1" },
		"the list of servers is empty":             func(c *mesh.Config) { c.URL = " , " },
		"server address 2 is not HOST:PORT, or a ": func(c *mesh.Config) { c.URL = url + ",nats://user:open sesame@127.0.0.1:x" },
	} {
		c := patient(0, 2, "")
		change(&c)
		_, err := mesh.Join(t.Context(), c)
		require.ErrorContains(t, err, want)
		require.NotContains(t, fmt.Sprintf("%v %+v %#v", err, c, &c), "sesame")
	}
}
