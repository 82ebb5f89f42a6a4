// Command ordinary does what a test program cannot: that links cgo, which keeps Go from
// reporting deadlocks, and os/exec, which keeps workers from being pinned by default.
package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

func main() {
	never := make(chan int)
	hang := func(*sched.Task) error { never <- 1; return nil }
	switch os.Getenv("ORDINARY") {
	case "group":
		var g par.Group
		g.Go(func() error { return hang(nil) })
		_ = g.Wait()
	case "loop":
		_ = par.For(context.Background(), 100, func(int) { never <- 1 })
	case "runtime":
		rt, _ := sched.New()
		_ = rt.Run(context.Background(), hang)
	case "Main":
		sched.Main(hang)
	case "Main, suspended":
		sched.Main(func(*sched.Task) error { return new(lock.Event).Wait(context.Background()) })
	case "lease":
		sched.Main(lease, sched.Workers(1))
	}
}

// lease computes until its worker is pinned, and then blocks until it is not.
func lease(t *sched.Task) error {
	var mask atomic.Value
	repeat := func(until string, step func()) error {
		return sched.Run(t.Context(), func(t *sched.Task) error {
			var again func(*sched.Task)
			again = func(t *sched.Task) {
				step()
				_, err := sched.Default().Snapshot().Value("/threads{locality#0/worker-thread#0}/bind/cpu")
				if mask.Store(ownMask()); !strings.Contains(fmt.Sprint(err), until) {
					t.Apply(again)
				}
			}
			t.Apply(again)
			return nil
		})
	}
	whole := ownMask()
	if err := repeat("<nil>", compute); err != nil {
		return err
	}
	fmt.Println("one CPU:", !strings.ContainsAny(fmt.Sprint(mask.Load()), ",-"))
	err := repeat("is not pinned", func() {
		var wg sync.WaitGroup
		wg.Go(func() { time.Sleep(5 * time.Millisecond) })
		wg.Wait()
	})
	fmt.Println("all CPUs:", mask.Load() == whole)
	return err
}

func compute() {
	for start := time.Now(); time.Since(start) < 5*time.Millisecond; {
		continue
	}
}

func ownMask() string {
	status, _ := os.ReadFile("/proc/thread-self/status")
	_, rest, _ := strings.Cut(string(status), "Cpus_allowed_list:")
	return strings.Fields(rest)[0]
}
