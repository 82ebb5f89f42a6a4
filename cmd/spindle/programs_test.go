package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"syscall"
	"testing"
	"time"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

const hostileName = "<script>alert(1)</script>\x1b[2J\a\u202e"

// scaleOf returns the arguments that have scale run a program of [playProgram].
func scaleOf(t *testing.T, flags []string, program ...string) []string {
	t.Helper()
	return append(append(append([]string{"scale"}, flags...), "--"), self(t, append([]string{asProgram}, program...)...)...)
}

func playProgram(name string) {
	onTwo := os.Getenv("SPINDLE_THREADS") == "2"
	switch name {
	case "main":
		fmt.Println(`{"spindle": "the program's own output"`)
		sched.Main(contend)
	case "new":
		playNew()
	case "own-workers":
		n, _ := strconv.Atoi(os.Args[1])
		playNew(sched.Workers(n))
	case "two-runtimes":
		playNew()
		playNew()
	case "unclosed":
		_, err := sched.New()
		must(err)
	case "par":
		must(par.For(context.Background(), 100, func(int) {}))
	case "echo":
		_, err := io.Copy(os.Stdout, os.Stdin)
		must(err)
		playNew()
	case "fails-on-two":
		if onTwo {
			fmt.Fprintln(os.Stderr, "out of cheese\x1b[2J")
			os.Exit(3)
		}
		playNew()
	case "hangs-on-two": // as under go run, the one that hangs is a grandchild
		if onTwo {
			must(relative("hangs", os.Args[1]).Run())
		}
		playNew()
	case "deaf":
		signal.Ignore(os.Interrupt, syscall.SIGTERM)
		fallthrough
	case "hangs":
		must(os.WriteFile(os.Args[1]+".new", []byte(strconv.Itoa(os.Getpid())), 0o600))
		must(os.Rename(os.Args[1]+".new", os.Args[1]))
		time.Sleep(2 * testenv.Patience)
	}
}

func relative(args ...string) *exec.Cmd {
	path, err := os.Executable()
	must(err)
	return exec.Command(path, append([]string{asProgram}, args...)...)
}

func playNew(options ...sched.Option) {
	rt, err := sched.New(options...)
	must(err)
	must(rt.Run(context.Background(), contend))
	must(rt.Close())
}

// contend has tasks wait for a lock on any number of workers. Whether a report
// blames the lock depends on timing, but every path runs through the named tasks.
func contend(root *sched.Task) error {
	root.Named(hostileName).Apply(holdWhileOthersArrive)
	return nil
}

func holdWhileOthersArrive(t *sched.Task) {
	mu := lock.NewMutex(hostileName)
	var arrived lock.Event
	mu.Lock()
	defer mu.Unlock()
	for range 8 {
		t.Named(hostileName).Apply(func(*sched.Task) {
			arrived.Set()
			mu.Lock()
			testenv.Burn(time.Millisecond)
			mu.Unlock()
		})
	}
	must(arrived.Wait(t.Context()))
	testenv.Burn(5 * time.Millisecond)
}

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
