package sched

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"sync"

	"github.com/spindle/spindle/internal/affinity"
	"github.com/spindle/spindle/internal/fiber"
)

var (
	errBindNone = errors.New("the binding is none")
	errPureGo   = errors.New("a purego build cannot pin workers")

	saidUnpinned sync.Once
)

// startWorkers returns when each worker runs and knows whether it is pinned.
func (rt *Runtime) startWorkers() {
	cpus, unpinned := rt.cpusToPin()
	var started sync.WaitGroup
	started.Add(len(rt.workers))
	for i, w := range rt.workers {
		if unpinned != nil {
			rt.threads.Go(func() { w.carry(nil, unpinned, started.Done) })
			continue
		}
		rt.threads.Add(1)
		carry := func(thread *affinity.Thread, refused error) { w.carry(thread, refused, started.Done) }
		affinity.Go(cpus[i%len(cpus)], carry, rt.threads.Done)
	}
	started.Wait()
	for _, w := range rt.workers {
		if w.thread == nil && !errors.Is(w.unpinned, errBindNone) {
			saidUnpinned.Do(func() {
				fmt.Fprintf(os.Stderr, "spindle: running unpinned: %v (--bind=none asks for that, without this note)\n", w.unpinned)
			})
		}
	}
}

func (rt *Runtime) cpusToPin() (cpus []int, unpinned error) {
	switch {
	case Binding(rt.config.Bind) == BindNone:
		return nil, errBindNone
	case !fiber.CanLock:
		return nil, errPureGo
	}
	return affinity.Allowed()
}

func (rt *Runtime) printBinding(out io.Writer) error {
	var text strings.Builder
	for _, w := range rt.workers {
		if w.thread == nil {
			fmt.Fprintf(&text, "worker-thread#%d: unpinned: %v\n", w.index, w.unpinned)
		} else {
			fmt.Fprintf(&text, "worker-thread#%d: CPU %d\n", w.index, w.thread.CPU())
		}
	}
	_, err := io.WriteString(out, text.String())
	return err
}
