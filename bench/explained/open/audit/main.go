// Audit handles requests, and writes each to a signed log through one log.Logger. The repair gives
// each goroutine a log of its own.
package main

import (
	"crypto/md5"
	"crypto/sha256"
	"encoding/binary"
	"flag"
	"fmt"
	"log"
	"runtime"
	"sync"
)

// A signer stands for a tamper-evident file: it stretches a digest of every record.
type signer struct{ sum uint64 }

func (s *signer) Write(record []byte) (int, error) {
	digest := sha256.Sum256(record)
	for range 100 {
		digest = sha256.Sum256(digest[:]) // cause: lock
	}
	s.sum += binary.LittleEndian.Uint64(digest[:])
	return len(record), nil
}

func main() {
	n := flag.Int("n", 4900, "number of requests")
	repaired := flag.Bool("repaired", false, "run the repaired form")
	flag.Parse()
	workers := runtime.GOMAXPROCS(0)
	files := make([]*signer, workers)
	var logger *log.Logger
	var wg sync.WaitGroup
	for w := range workers {
		files[w] = new(signer)
		if w == 0 || *repaired {
			logger = log.New(files[w], "audit ", 0)
		}
		own := logger
		wg.Go(func() {
			body := make([]byte, 2048)
			for id := w; id < *n; id += workers {
				handle(own, id, body)
			}
		})
	}
	wg.Wait()
	var sum uint64
	for _, f := range files {
		sum += f.sum
	}
	fmt.Println(sum)
}

func handle(logger *log.Logger, id int, body []byte) {
	binary.LittleEndian.PutUint64(body, uint64(id))
	tag := md5.Sum(body)
	logger.Printf("request %d has the tag %x", id, tag[:4]) // cause: lock
}
