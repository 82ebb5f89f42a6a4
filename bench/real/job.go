package main

import (
	"runtime"
	"sync"
	"sync/atomic"

	"github.com/spindle/spindle/sched"
)

// A job is one piece of real work, in several forms that share their algorithm.
type job struct {
	name      string
	irregular bool
	plain     []string // the names of the forms in plain Go
	// prepare makes the input, which is not timed. A tiny one is for tests.
	prepare func(tiny bool) (work, error)
}

// A work is a job with its input. One of its forms is run, once.
type work struct {
	plain   []func() error
	spindle func(*sched.Task) error
	result  func() string // a digest of the output, the same after every form
}

var jobs = []job{
	fileJob("parse", parseFile),
	fileJob("format", formatFile),
	fileJob("deflate", deflateFile),
	fileJob("json", recodeFile),
	fileJob("regexp", searchFile),
	{"pgzip", false, []string{"pgzip"}, prepareGzip},
	{"imaging", false, []string{"imaging"}, prepareImages},
	{"ssa", false, []string{"x/tools"}, prepareSSA},
	{"typecheck", true, []string{"goroutines"}, prepareTypeCheck},
	{"bfs", true, []string{"pool", "serial"}, prepareSearch},
	{"suffixes", true, []string{"goroutines"}, prepareSuffixes},
}

// pool calls body for each index below n, on a goroutine for each CPU, of which the caller is one.
func pool(n int, body func(goroutine, i int)) {
	var next atomic.Int64
	drain := func(goroutine int) {
		for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
			body(goroutine, i)
		}
	}
	var wg sync.WaitGroup
	for g := 1; g < min(n, runtime.GOMAXPROCS(0)); g++ {
		wg.Go(func() { drain(g) })
	}
	drain(0)
	wg.Wait()
}
