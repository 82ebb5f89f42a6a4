package jobtest_test

import (
	"fmt"
	"io"
	"net"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
)

// failureTime is short for a fault that only silence shows, but leaves a process seconds to
// lag. A closed connection must be noticed without it, so it is then longer than a test waits.
func failureTime(silent bool) string {
	switch {
	case !silent:
		return "--failure-time=1h"
	case testenv.Slow():
		return "--failure-time=8s"
	}
	return "--failure-time=4s"
}

const victimLost = "locality 2 is lost"

// A drill brings a job to a fault, and returns the check of what follows.
type drill func(*stage) (check func())

// drills returns the faults that only silence shows, or the others.
func drills(silent bool) map[string]drill {
	signal, all := syscall.SIGSTOP, map[string]drill{"a node of the cluster is killed": nodeKilled, "a link goes silent": linkCut(false)}
	if !silent {
		signal, all = syscall.SIGKILL, map[string]drill{
			"the server is killed": serverKilled,
			"a link is closed":     linkCut(true),
			"map once/killed":      signalled("map once", victim, syscall.SIGKILL, 1, "root: .*"+victimLost),
			"apply/killed":         signalled("apply", victim, syscall.SIGKILL, 1, victimLost),
		}
	}
	for scene, d := range map[string]drill{
		"call": signalled("call", victim, signal, 1, "root: .*"+victimLost),
		"collective": signalled("collective", victim, signal, 1,
			"collective on 0 of 3: .*"+victimLost, "collective on 1 of 3: .*"+victimLost),
		"lock": signalled("lock", victim, signal, 1, "lock on 0 of 3: .*"+victimLost, "lock on 1 of 3: .*"+victimLost),
		"map":  signalled("map", victim, signal, 0, squares()),
		"root": signalled("root", 0, signal, 128+int(syscall.SIGKILL), `(?m)^\[1\] .*locality 0 is lost`, `(?m)^\[2\] .*locality 0 is lost`),
	} {
		all[fmt.Sprintf("%s/%v", scene, signal)] = d
	}
	return all
}

// The drills begin one at a time, so that none starves another's heartbeats. The
// silent ones come first, and wait out the failure time together.
func TestFaults(t *testing.T) {
	spindle(t)
	t.Parallel()
	var turn sync.Mutex
	var running sync.WaitGroup
	for _, silent := range []bool{true, false} {
		for name, d := range drills(silent) {
			turn.Lock()
			running.Go(func() {
				begun := sync.OnceFunc(turn.Unlock)
				defer begun()
				t.Run(name, func(t *testing.T) {
					check := d(newStage(t))
					begun()
					check()
				})
			})
		}
	}
	running.Wait()
}

func squares() string {
	want := "squares \\[0"
	for i := 1; i < mapItems; i++ {
		want += fmt.Sprint(" ", i*i)
	}
	return want + "\\]\n"
}

// signalled plays a scene under spindle run, and signals one locality while it holds.
func signalled(scene string, rank int, signal syscall.Signal, status int, patterns ...string) drill {
	return func(s *stage) func() {
		p := s.start(as(scene), spindle(s.T), "run", "-n", "3", "--no-bind", "--tag-output", "--grace=1m", self, failureTime(signal == syscall.SIGSTOP))
		p.awaitLine(fmt.Sprintf(`\[%d\] holding`, rank))
		pid, err := strconv.Atoi(p.awaitLine(fmt.Sprintf(`\[%d\] process \d (\d+)`, rank))[0])
		require.NoError(s, err)
		require.NoError(s, syscall.Kill(pid, signal))
		return func() {
			p.expect(status, patterns...)
			if status != 0 {
				require.NotContains(s, p.output(), "squares")
			}
		}
	}
}

// onNodes starts three localities, each with a URL of its own, and waits until the victim holds.
func onNodes(s *stage, scene string, silent bool, urls ...string) (job []*process) {
	for rank, url := range urls {
		job = append(job, s.locality(rank, len(urls), "NATS_TOKEN="+natsToken, as(scene), self, failureTime(silent), "--nats-url="+url))
	}
	job[victim].awaitLine("holding")
	return job
}

func serverKilled(s *stage) func() {
	node := newStage(s.T).start(as("nats"), self)
	url := node.awaitLine(`listening (\S+) \S+`)[0]
	job := onNodes(s, "call", false, url, url, url)
	node.kill()
	return func() {
		for _, p := range job {
			p.expect(1, `locality \d is lost.*server`)
		}
	}
}

func nodeKilled(s *stage) func() {
	nodes, urls := startNodes(s.T)
	job := onNodes(s, "map", true, urls...)
	nodes[victim].kill()
	return func() {
		job[0].expect(0, squares())
		job[1].expect(0)
		job[victim].expect(1, "server")
	}
}

func linkCut(closed bool) drill {
	return func(s *stage) func() {
		line := []string{as("call"), self, failureTime(!closed)}
		first, second := s.locality(0, 3, line...), s.locality(1, 3, line...)
		_, server, _ := strings.Cut(awaitAddress(s.T, s.path("rendezvous")).URL, "://")
		link := newLink(s.T, server)
		third := s.locality(victim, 3, append(line, "--connect="+link.Addr().String())...)
		third.awaitLine("holding")
		if link.silent.Store(true); closed {
			link.close()
		}
		return func() {
			first.expect(1, "root: .*"+victimLost)
			second.expect(1)
			third.expect(1, "locality 0 is lost")
			require.Equal(s, 1, strings.Count(first.output()+second.output()+third.output(), "holding"), "the action ran twice")
		}
	}
}

// A link is a proxy on loopback that can be cut.
type link struct {
	net.Listener
	silent atomic.Bool
	conns  sync.Map
}

func newLink(t *testing.T, server string) *link {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	l := &link{Listener: listener}
	t.Cleanup(l.close)
	go func() {
		for {
			near, err := l.Accept()
			if err != nil {
				return
			}
			l.conns.Store(near, nil)
			if far, err := net.Dial("tcp", server); err == nil {
				l.conns.Store(far, nil)
				go l.carry(near, far)
				go l.carry(far, near)
			}
		}
	}()
	return l
}

func (l *link) carry(to io.Writer, from io.Reader) {
	for buffer := make([]byte, 32<<10); ; {
		n, err := from.Read(buffer)
		if !l.silent.Load() {
			_, _ = to.Write(buffer[:n]) // the other direction finds a failure
		}
		if err != nil {
			return
		}
	}
}

func (l *link) close() {
	l.Close()
	for conn := range l.conns.Range {
		conn.(net.Conn).Close()
	}
}
