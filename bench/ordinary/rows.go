package main

import (
	"context"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/spindle/spindle/bench/internal/trial"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

// A row is one idiom in two forms, with the most that the first may take over the second.
type row struct {
	name, against      string
	size               int
	spindle, peer      form
	maxTime, maxMemory float64 // 0 for no target
}

// A form does n units of work, and returns how many it saw done.
type form func(n int) (done int, used trial.Usage, err error)

var rows = []row{
	groupRow("fan-out", 16*40, fanOut(2*time.Millisecond)),
	groupRow("fan-out-empty", 16*8000, fanOut(0)),
	groupRow("pipeline", 100_000, pipeline),
	groupRow("collector", 100_000, collector),
	spawnRow("blocked", 100_000, blockAll, 3, 2.5),
	spawnRow("reader", 300_000, readChannel, 2, 0),
	{"apply-and-wait", "Run", 20_000, onRuntime(applyAndWait), onRuntime(runEach), 1, 0},
}

func timed(work func() (int, error)) (done int, used trial.Usage, err error) {
	used = trial.Measure(func() { done, err = work() })
	return done, used, err
}

// onRuntime times work beside a runtime with default settings, whose start and end are left out.
func onRuntime(work func(rt *sched.Runtime, n int) (int, error)) form {
	return func(n int) (int, trial.Usage, error) {
		rt, err := sched.New()
		if err != nil {
			return 0, trial.Usage{}, err
		}
		done, used, err := timed(func() (int, error) { return work(rt, n) })
		return done, used, errors.Join(err, rt.Close())
	}
}

func inTask(work func(t *sched.Task, n int) (int, error)) form {
	return onRuntime(func(rt *sched.Runtime, n int) (done int, _ error) {
		err := rt.Run(context.Background(), func(t *sched.Task) (err error) {
			done, err = work(t, n)
			return err
		})
		return done, err
	})
}

type group interface {
	Go(func() error)
	Wait() error
}

type groupIdiom func(newGroup func() group, n int) (int, error)

func groupRow(name string, size int, idiom groupIdiom) row {
	spindle := inTask(func(t *sched.Task, n int) (int, error) {
		return idiom(func() group {
			g, _ := par.WithContext(t.Context())
			return g
		}, n)
	})
	peer := func(n int) (int, trial.Usage, error) {
		return timed(func() (int, error) {
			return idiom(func() group {
				g, _ := errgroup.WithContext(context.Background())
				return g
			}, n)
		})
	}
	return row{name, "errgroup", size, spindle, peer, 1.2, 0}
}

// fanOut makes calls that take a while to answer, 16 at a time.
func fanOut(latency time.Duration) groupIdiom {
	return func(newGroup func() group, n int) (int, error) {
		var answers atomic.Int64
		for range n / 16 {
			g := newGroup()
			for range 16 {
				g.Go(func() error {
					time.Sleep(latency)
					answers.Add(1)
					return nil
				})
			}
			if err := g.Wait(); err != nil {
				return 0, err
			}
		}
		return int(answers.Load()), nil
	}
}

// pipeline passes items through four functions, over channels without buffers.
func pipeline(newGroup func() group, n int) (received int, err error) {
	g, first := newGroup(), make(chan int)
	g.Go(func() error {
		sendOnes(first, n)
		return nil
	})
	last := first
	for range 2 {
		in, out := last, make(chan int)
		g.Go(func() error {
			defer close(out)
			for v := range in {
				out <- v
			}
			return nil
		})
		last = out
	}
	g.Go(func() error {
		received = sum(last)
		return nil
	})
	err = g.Wait()
	return received, err
}

// collector starts all the senders before it reads any of them.
func collector(newGroup func() group, n int) (received int, _ error) {
	g, results := newGroup(), make(chan int)
	for range n {
		g.Go(func() error {
			results <- 1
			return nil
		})
	}
	for range n {
		received += <-results
	}
	return received, g.Wait()
}

func spawnRow(name string, size int, idiom func(spawn func(func()), n int) int, maxTime, maxMemory float64) row {
	spindle := inTask(func(t *sched.Task, n int) (int, error) {
		return idiom(func(f func()) { t.Apply(func(*sched.Task) { f() }) }, n), nil
	})
	peer := func(n int) (int, trial.Usage, error) {
		return timed(func() (int, error) { return idiom(func(f func()) { go f() }, n), nil })
	}
	return row{name, "goroutines", size, spindle, peer, maxTime, maxMemory}
}

// blockAll has n functions wait at one channel, all at once.
func blockAll(spawn func(func()), n int) int {
	var started, ended sync.WaitGroup
	var passed atomic.Int64
	started.Add(n)
	ended.Add(n)
	gate := make(chan struct{})
	for range n {
		spawn(func() {
			started.Done()
			<-gate
			passed.Add(1)
			ended.Done()
		})
	}
	started.Wait()
	close(gate)
	ended.Wait()
	return int(passed.Load())
}

// readChannel has one function read what a goroutine sends.
func readChannel(spawn func(func()), n int) int {
	values, total := make(chan int), make(chan int)
	go sendOnes(values, n)
	spawn(func() { total <- sum(values) })
	return <-total
}

func sendOnes(to chan<- int, n int) {
	for range n {
		to <- 1
	}
	close(to)
}

func sum(values <-chan int) (total int) {
	for v := range values {
		total += v
	}
	return total
}

func applyAndWait(rt *sched.Runtime, n int) (done int, err error) {
	for range n {
		answer := make(chan int, 1)
		if err := rt.Apply(func(*sched.Task) { answer <- 1 }); err != nil {
			return done, err
		}
		done += <-answer
	}
	return done, nil
}

func runEach(rt *sched.Runtime, n int) (done int, err error) {
	for i := 0; i < n && err == nil; i++ {
		err = rt.Run(context.Background(), func(*sched.Task) error {
			done++
			return nil
		})
	}
	return done, err
}
