package testenv

import (
	"context"
	"os"
	"os/exec"
	"os/signal"
	"regexp"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/stretchr/testify/require"
)

const childVariable = "TESTENV_CHILD"

// A Child is the test binary, run again to do something that may end a process.
type Child struct {
	*exec.Cmd
	stdout, stderr output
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
	command := []string{self, "-test.run=" + strings.Join(parts, "/")}
	if Emulated() {
		command = append([]string{emulator()}, command...)
	}
	c := &Child{Cmd: exec.CommandContext(ctx, command[0], command[1:]...)}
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
	c.start(t)
	_ = c.Wait() // the status says how it went
	return Outcome{c.ProcessState.ExitCode(), c.stdout.String(), c.stderr.String()}
}

// AwaitStderr starts the child if need be, and waits until it has written text.
func (c *Child) AwaitStderr(t *testing.T, text string) {
	t.Helper()
	c.start(t)
	Await(t, "the child says "+text, func() bool { return strings.Contains(c.stderr.String(), text) })
}

func (c *Child) start(t *testing.T) {
	t.Helper()
	if c.Process == nil {
		Start(t, c.Cmd)
	}
}

// Start starts a process that heeds signals even if the tests ignore them, as they
// do under a shell's & or nohup: exec resets a handler, but not SIG_IGN.
func Start(t *testing.T, command *exec.Cmd) {
	t.Helper()
	heedIgnoredSignals()
	require.NoError(t, command.Start())
}

// The handler stays, and drops what comes. Go keeps no other signal ignored.
var heedIgnoredSignals = sync.OnceFunc(func() {
	for _, s := range []os.Signal{os.Interrupt, syscall.SIGHUP} {
		if signal.Ignored(s) {
			signal.Notify(make(chan os.Signal, 1), s)
		}
	}
})

// output can be read while the child writes it.
type output struct {
	mu   sync.Mutex
	text strings.Builder
}

func (o *output) Write(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.Write(p)
}

func (o *output) String() string {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.text.String()
}
