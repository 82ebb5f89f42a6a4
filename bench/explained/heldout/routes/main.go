// Routes answers queries under a sync.RWMutex, which it takes for writing in order to count them. The
// repair takes it for reading.
package main

import (
	"flag"
	"fmt"
	"regexp"
	"runtime"
	"sync"
	"sync/atomic"
)

type router struct {
	mu       sync.RWMutex
	patterns []*regexp.Regexp
	queries  atomic.Int64
}

func (r *router) resolve(path string) int {
	r.mu.Lock()          // cause: lock
	defer r.mu.Unlock()  // cause: lock
	return r.match(path) // cause: lock
}

func (r *router) resolveShared(path string) int {
	r.mu.RLock()
	defer r.mu.RUnlock()
	return r.match(path)
}

func (r *router) match(path string) int {
	r.queries.Add(1)
	for i, p := range r.patterns {
		if p.MatchString(path) { // cause: lock
			return i
		}
	}
	return -1
}

func main() {
	n := flag.Int("n", 4200, "number of queries")
	repaired := flag.Bool("repaired", false, "run the repaired form")
	flag.Parse()
	var r router
	for i := range 40 {
		r.patterns = append(r.patterns, regexp.MustCompile(fmt.Sprintf(`[a-z]+/v%d/[a-z]+/\d+$`, i)))
	}
	resolve := r.resolve
	if *repaired {
		resolve = r.resolveShared
	}
	var sum atomic.Int64
	forEach(*n, func(i int) { sum.Add(int64(resolve(fmt.Sprintf("/warehouse/v%d/articles/%d", i%50, i)))) })
	fmt.Println(sum.Load(), r.queries.Load())
}

// forEach calls body for each index below n, on a goroutine for each CPU.
func forEach(n int, body func(i int)) {
	var next atomic.Int64
	var wg sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		wg.Go(func() {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				body(i)
			}
		})
	}
	wg.Wait()
}
