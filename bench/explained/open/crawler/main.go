// Crawler fetches pages one after another, and has a pool index them. The repair keeps 16 requests
// under way.
package main

import (
	"bytes"
	"flag"
	"fmt"
	"log"
	"regexp"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"
)

func main() {
	n := flag.Int("n", 130, "number of pages")
	repaired := flag.Bool("repaired", false, "run the repaired form")
	flag.Parse()
	fetchers := 1
	if *repaired {
		fetchers = 16
	}
	pages := make(chan []byte, 16)
	var total atomic.Int64
	var indexers sync.WaitGroup
	for range runtime.GOMAXPROCS(0) {
		indexers.Go(func() {
			for page := range pages {
				total.Add(int64(countLinks(page)))
			}
		})
	}
	var g errgroup.Group
	g.SetLimit(fetchers)
	for id := range *n {
		g.Go(func() error {
			pages <- fetch(id)
			return nil
		})
	}
	if err := g.Wait(); err != nil {
		log.Fatal(err)
	}
	close(pages)
	indexers.Wait()
	fmt.Println(total.Load())
}

// fetch stands for a request to a server that answers in 2 ms.
func fetch(id int) []byte {
	time.Sleep(2 * time.Millisecond) // cause: blocking
	return bytes.Repeat(fmt.Appendf(nil, `<p>some words, then <a href="/page/%d">a link</a></p>`, id), 300)
}

var link = regexp.MustCompile(`(?i)[a-z]+="[^"]*"`)

func countLinks(page []byte) int { return len(link.FindAllIndex(page, -1)) }
