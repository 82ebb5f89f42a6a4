// Package testenv holds what the tests of several packages share.
package testenv

import (
	"bytes"
	"context"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/counters"
)

// Patience is how long a test waits for something that must happen.
const Patience = time.Minute

// Await polls until the condition holds.
func Await(t testing.TB, what string, condition func() bool) {
	t.Helper()
	for deadline := time.Now().Add(Patience); !condition(); time.Sleep(200 * time.Microsecond) {
		if time.Now().After(deadline) {
			stacks := make([]byte, 1<<16)
			t.Fatalf("gave up waiting until %s\n%s", what, stacks[:runtime.Stack(stacks, true)])
		}
	}
}

// Burn computes for d, and returns how long that really took.
func Burn(d time.Duration) time.Duration {
	for start := time.Now(); ; {
		if took := time.Since(start); took >= d {
			return took
		}
	}
}

// Value reads a counter that must exist.
func Value(t testing.TB, s *counters.Snapshot, name string) int64 {
	t.Helper()
	value, err := s.Value(name)
	require.NoError(t, err)
	return int64(value)
}

const childVariable = "TESTENV_CHILD"

// A Child is the test binary, run again to do something that may end a process.
type Child struct {
	*exec.Cmd
	stdout, stderr bytes.Buffer
}

// NewChild prepares a process that runs the current test up to this call, and
// then runs body, with args as its command line, and exits with status 0.
func NewChild(t *testing.T, body func(), args ...string) *Child {
	t.Helper()
	if os.Getenv(childVariable) == t.Name() {
		os.Args = append([]string{"child"}, args...)
		body()
		os.Exit(0)
	}
	parts := strings.Split(t.Name(), "/")
	for i, part := range parts {
		parts[i] = "^" + regexp.QuoteMeta(part) + "$"
	}
	ctx, cancel := context.WithTimeout(context.Background(), Patience)
	t.Cleanup(cancel)
	self, err := os.Executable()
	require.NoError(t, err)
	c := &Child{Cmd: exec.CommandContext(ctx, self, "-test.run="+strings.Join(parts, "/"))}
	// The race detector sleeps a second at exit unless told otherwise.
	c.Env = append(os.Environ(), childVariable+"="+t.Name(), "GORACE=atexit_sleep_ms=0")
	c.Stdout, c.Stderr = &c.stdout, &c.stderr
	return c
}

// An Outcome is how a child ended.
type Outcome struct {
	Status         int
	Stdout, Stderr string
}

// Outcome starts the child if need be, and waits for it.
func (c *Child) Outcome(t *testing.T) Outcome {
	t.Helper()
	if c.Process == nil {
		require.NoError(t, c.Start())
	}
	_ = c.Wait() // the status says how it went
	return Outcome{c.ProcessState.ExitCode(), c.stdout.String(), c.stderr.String()}
}
