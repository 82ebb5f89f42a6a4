package main

import (
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"

	"github.com/creack/pty"
	"github.com/stretchr/testify/require"
	"golang.org/x/term"

	"github.com/spindle/spindle/internal/testing/testenv"
)

type screenText struct {
	mu   sync.Mutex
	text strings.Builder
}

func (s *screenText) Write(p []byte) (int, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.Write(p)
}

func (s *screenText) String() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.text.String()
}

func topChild(t *testing.T, args ...string) *testenv.Child {
	t.Helper()
	c := testenv.NewChild(t, func() {
		os.Args = append([]string{"spindle", "top", "--interval=20ms"}, strings.Split(os.Getenv("TOP_ARGS"), "\n")...)
		main()
	})
	c.Env = append(c.Env, "TERM=xterm", "TOP_ARGS="+strings.Join(args, "\n"))
	return c
}

func TestTopWithAProgram(t *testing.T) {
	t.Parallel() // it waits for a build
	program := sync.OnceValue(func() string {
		path := filepath.Join(t.TempDir(), "watched")
		out, err := exec.CommandContext(t.Context(), "go", "build", "-o", path, "./testdata/watched").CombinedOutput()
		require.NoError(t, err, string(out))
		return path
	})
	watched := func(t *testing.T, args ...string) *testenv.Child {
		t.Helper()
		if os.Getenv("TOP_ARGS") != "" { // this is the child, which need not build it again
			return topChild(t)
		}
		return topChild(t, append([]string{"--", program()}, args...)...)
	}
	for key, status := range map[string]int{"q": 0, "\x03": 130} {
		t.Run("terminal"+strconv.Itoa(status), func(t *testing.T) {
			c, temporary := watched(t), t.TempDir()
			keyboard, terminal, err := pty.Open()
			require.NoError(t, err)
			defer keyboard.Close()
			defer terminal.Close()
			require.NoError(t, pty.Setsize(terminal, &pty.Winsize{Cols: 40, Rows: 20}))
			before, err := term.GetState(int(terminal.Fd()))
			require.NoError(t, err)
			c.Env = append(c.Env, "TMPDIR="+temporary)
			c.Stdin, c.Stdout, c.Stderr = terminal, terminal, terminal
			c.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
			require.NoError(t, c.Start())
			var screen screenText
			go func() { _, _ = io.Copy(&screen, keyboard) }()
			await := func(text string) {
				testenv.Await(t, "the screen shows "+text, func() bool { return strings.Contains(screen.String(), text) })
			}
			await(`\ahot`)
			require.NotContains(t, screen.String(), "waiters")
			require.NoError(t, pty.Setsize(terminal, &pty.Winsize{Cols: 120, Rows: 30}))
			await("waiters")
			_, err = keyboard.WriteString(key)
			require.NoError(t, err)
			require.Equal(t, status, c.Outcome(t).Status)
			await("the whole run")

			after, err := term.GetState(int(terminal.Fd()))
			require.NoError(t, err)
			require.Equal(t, before, after)
			require.NotContains(t, screen.String(), "\ahot")
			found := regexp.MustCompile(`(?s)\x1b\[\?1049l.*process (\d+)`).FindStringSubmatch(screen.String())
			require.NotNil(t, found, "the output follows the return to the ordinary screen")
			require.NoDirExists(t, "/proc/"+found[1])
			left, err := os.ReadDir(temporary)
			require.NoError(t, err)
			require.Empty(t, left)
		})
	}
	t.Run("plain", func(t *testing.T) {
		outcome := watched(t, "fail").Outcome(t)
		require.Equal(t, 1, outcome.Status)
		require.Regexp(t, `(?s)process \d+.*the whole run.*2 workers`, outcome.Stdout)
		require.NotContains(t, outcome.Stdout, "\x1b")
		require.Regexp(t, `^watched: planted\nspindle: .* ended with exit status 1\n$`, outcome.Stderr)
	})
}

func TestTopSaysWhatIsWrong(t *testing.T) {
	for name, c := range map[string]struct {
		args    []string
		status  int
		message string
	}{
		"status":    {[]string{"--", "sh", "-c", "exit 7"}, 7, "exit status 7"},
		"stranger":  {[]string{"--", "true"}, 1, "printed no counters"},
		"program":   {[]string{"--", "./absent"}, 127, "no such file"},
		"file":      {[]string{"absent"}, 1, "no such file"},
		"directory": {[]string{"."}, 1, "no regular file"},
		"dashes":    {[]string{"program", "argument"}, 2, "-- and a program"},
	} {
		t.Run(name, func(t *testing.T) {
			outcome := topChild(t, c.args...).Outcome(t)
			require.Equal(t, c.status, outcome.Status)
			require.Contains(t, outcome.Stderr, c.message)
		})
	}
}
