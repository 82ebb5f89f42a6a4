// Command workloads is what command sharing builds against the rewritten Spindle.
// It takes a workload and a number of workers, and prints a counted.Report.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"math/bits"
	"os"
	"strconv"

	"github.com/spindle/spindle/bench/sharing/counted"
	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

var (
	ran   []int // tasks, by worker
	mutex lock.Mutex
)

func count() { ran[counted.Worker()]++ }

func tree(t *sched.Task, depth int) {
	if count(); depth > 1 {
		sched.Apply(t, tree, depth-1)
		sched.Apply(t, tree, depth-1)
	}
}

func fib(t *sched.Task, n int) int {
	if n < 2 {
		return n
	}
	count()
	a, b := sched.Fork(t, fib, n-1, n-2)
	return a + b
}

func futures(t *sched.Task, depth int) (int, error) {
	if count(); depth == 1 {
		return 1, nil
	}
	child := func(t *sched.Task) (int, error) { return futures(t, depth-1) }
	sum := 0
	for _, f := range []*sched.Future[int]{sched.Async(t, child), sched.Async(t, child)} {
		n, err := f.Get(t.Context())
		if err != nil {
			return 0, err
		}
		sum += n
	}
	return sum, nil
}

func locks(t *sched.Task, depth int) {
	if count(); depth > 1 {
		sched.Apply(t, locks, depth-1)
		sched.Apply(t, locks, depth-1)
	}
	counted.Pass(9000)
	mutex.Lock()
	counted.Pass(1000)
	mutex.Unlock()
}

// run does work in proportion to size.
func run(rt *sched.Runtime, name string, size int) error {
	depth := func(tasks int) int { return bits.Len(uint(tasks - 1)) }
	return rt.Run(context.Background(), func(t *sched.Task) (err error) {
		switch name {
		case "tree":
			tree(t, depth(512*size))
		case "fib":
			n := 1
			for forks, next := 1, 2; forks < 2048*size; n++ {
				forks, next = next, forks+next
			}
			fib(t, n)
		case "loop":
			return par.For(t.Context(), 512*size, func(int) { count(); counted.Pass(1000) })
		case "futures":
			_, err = futures(t, depth(128*size))
		case "locks":
			locks(t, depth(32*size))
		case "snapshot":
			count()
			rt.Snapshot()
		default:
			return fmt.Errorf("there is no workload %q", name)
		}
		return err
	})
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("run this through command sharing")
	}
	name := os.Args[1]
	workers, err := strconv.Atoi(os.Args[2])
	check(err)
	counted.Start(workers)
	ran = make([]int, workers)
	rt, err := sched.New(sched.Workers(workers))
	check(err)
	if name == "snapshot" { // so that there is something to read
		check(run(rt, "locks", max(workers/8, 1)))
		rt.Snapshot()
	}
	clear(ran)
	counted.Reset()
	check(run(rt, name, workers))
	report := counted.Read()
	for _, tasks := range ran {
		report.Tasks += tasks
		report.Workers += min(tasks, 1)
	}
	check(json.NewEncoder(os.Stdout).Encode(report))
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}
