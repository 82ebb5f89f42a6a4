package jobtest_test

import (
	"bytes"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
)

const (
	module    = "github.com/spindle/spindle/"
	natsToken = "the-token-of-the-nodes"
)

var self, binaries string

func TestMain(m *testing.M) {
	var err error
	if self, err = os.Executable(); err != nil {
		log.Fatal(err)
	}
	if role := os.Getenv(roleVariable); role != "" {
		play(role)
		return
	}
	if binaries, err = os.MkdirTemp("", "jobtest-"); err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(binaries)
	// The other tests run while the faults wait out the failure time.
	if err := flag.Set("test.parallel", "4"); err != nil {
		panic(err)
	}
	m.Run()
}

func needProgram(t *testing.T, name string) {
	t.Helper()
	if _, err := exec.LookPath(name); err != nil {
		lack(t, name)
	}
}

// lack skips a test, except in CI.
func lack(t *testing.T, what string) {
	t.Helper()
	require.NotEqual(t, "true", os.Getenv("CI"), "CI needs %s", what)
	t.Skip("needs", what)
}

var spindle, distuts = builtOnce("cmd/spindle"), builtOnce("examples/distuts")

func builtOnce(path string) func(*testing.T) string {
	build := sync.OnceValues(func() ([]byte, error) {
		return exec.Command("go", "build", "-buildvcs=false", "-ldflags=-w", "-o", binaries, module+path).CombinedOutput()
	})
	return func(t *testing.T) string {
		t.Helper()
		needProgram(t, "go")
		out, err := build()
		require.NoError(t, err, string(out))
		return filepath.Join(binaries, filepath.Base(path))
	}
}

// A stage is the directory of one job, and the mark of every process in it.
type stage struct {
	*testing.T
	dir string
}

// newStage fails the test if a process or a temporary file outlives it.
func newStage(t *testing.T) *stage {
	t.Helper()
	if testenv.Emulated() {
		t.Skip("an emulated binary cannot run itself")
	}
	s := &stage{t, t.TempDir()}
	require.NoError(t, os.Mkdir(s.path("tmp"), 0o700))
	t.Cleanup(func() {
		left := s.processes()
		for _, pid := range left {
			_ = syscall.Kill(pid, syscall.SIGKILL) // it may have ended since
		}
		require.Empty(t, left, "processes are left")
		files, err := filepath.Glob(s.path("tmp/*spindle*"))
		require.NoError(t, err)
		require.Empty(t, files)
	})
	return s
}

func (s *stage) path(name string) string { return filepath.Join(s.dir, name) }

func (s *stage) release() { require.NoError(s, os.WriteFile(s.path(releaseFile), nil, 0o600)) }

// processes returns those that work in the stage's directory.
func (s *stage) processes() (pids []int) {
	links, _ := filepath.Glob("/proc/[0-9]*/cwd")
	dir, _ := filepath.EvalSymlinks(s.dir)
	for _, link := range links {
		if target, _ := os.Readlink(link); target == dir {
			pid, _ := strconv.Atoi(filepath.Base(filepath.Dir(link)))
			pids = append(pids, pid)
		}
	}
	return pids
}

// A process has its two outputs merged.
type process struct {
	*stage
	cmd   *exec.Cmd
	ended chan struct{}

	mu      sync.Mutex
	written bytes.Buffer
}

var launcherVariable = regexp.MustCompile(`^(SPINDLE|OMPI|PMI|PALS|SLURM|NATS)_|^(GOMAXPROCS|XDG_RUNTIME_DIR)=`)

// start runs a command line, which may begin with variables as in a shell.
func (s *stage) start(line ...string) *process {
	s.Helper()
	program := slices.IndexFunc(line, func(word string) bool { return !strings.Contains(word, "=") })
	p := &process{stage: s, cmd: exec.Command(line[program], line[program+1:]...), ended: make(chan struct{})}
	p.cmd.Env = slices.Concat(slices.DeleteFunc(os.Environ(), launcherVariable.MatchString),
		[]string{"TMPDIR=" + s.path("tmp"), "GORACE=atexit_sleep_ms=0", "SPINDLE_BIND=none", "SPINDLE_THREADS=1"}, line[:program])
	p.cmd.Dir, p.cmd.Stdout, p.cmd.Stderr, p.cmd.WaitDelay = s.dir, p, p, testenv.Patience
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} // in case the tests time out
	require.NoError(s, p.cmd.Start())
	go func() {
		defer close(p.ended)
		_ = p.cmd.Wait() // the status says how it went
	}()
	s.Cleanup(func() {
		p.kill()
		if s.Failed() {
			s.Logf("%q wrote:\n%s", line, p.output())
		}
		require.NotContains(s, p.output(), "DATA RACE")
		require.NotContains(s, p.output(), natsToken)
	})
	return p
}

// locality starts one process of a job as a container launcher would.
func (s *stage) locality(rank, size int, line ...string) *process {
	s.Helper()
	return s.start(append([]string{
		fmt.Sprint("SPINDLE_RANK=", rank), fmt.Sprint("SPINDLE_SIZE=", size), "SPINDLE_RENDEZVOUS=" + s.path("rendezvous"),
	}, line...)...)
}

func as(role string) string { return roleVariable + "=" + role }

func (p *process) Write(text []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.written.Write(text)
}

func (p *process) output() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.written.String()
}

func (p *process) hasEnded() bool {
	select {
	case <-p.ended:
		return true
	default:
		return false
	}
}

// awaitLine returns the groups of the first line that matches.
func (p *process) awaitLine(pattern string) []string {
	p.Helper()
	line := regexp.MustCompile(`(?m)^` + pattern + `\n`)
	testenv.Await(p, "a process writes "+pattern, func() bool { return p.hasEnded() || line.MatchString(p.output()) })
	require.Regexp(p, line, p.output())
	return line.FindStringSubmatch(p.output())[1:]
}

func (p *process) wait() (status int) {
	p.Helper()
	select {
	case <-p.ended:
	case <-time.After(2 * testenv.Patience):
		p.Fatalf("%q hangs", p.cmd.Args)
	}
	return p.cmd.ProcessState.ExitCode()
}

// expect requires an exit status, and output that matches each pattern.
func (p *process) expect(status int, patterns ...string) {
	p.Helper()
	require.Equal(p, status, p.wait(), p.cmd.Args)
	for _, pattern := range patterns {
		require.Regexp(p, pattern, p.output())
	}
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // it may have ended
	<-p.ended
}

// startNodes returns a NATS cluster of three processes, and their URLs.
func startNodes(t *testing.T) (nodes []*process, urls []string) {
	t.Helper()
	s, line := newStage(t), []string{as("nats"), self}
	for range 3 {
		node := s.start(line...)
		addresses := node.awaitLine(`listening (\S+) (\S+)`)
		nodes, urls, line = append(nodes, node), append(urls, addresses[0]), append(line, addresses[1])
	}
	for _, node := range nodes {
		node.awaitLine("routed")
	}
	return nodes, urls
}
