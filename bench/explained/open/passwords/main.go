// Passwords stretches passwords in an errgroup, and stores each under a mutex that is held briefly. It
// scales.
package main

import (
	"crypto/sha256"
	"flag"
	"fmt"
	"log"
	"strconv"
	"sync"

	"golang.org/x/sync/errgroup"
)

func main() {
	n := flag.Int("n", 260, "number of passwords")
	flag.Parse()
	var mu sync.Mutex
	prefixes := map[byte]int{}
	var g errgroup.Group
	for user := range *n {
		g.Go(func() error {
			key := stretch(strconv.Itoa(user))
			mu.Lock()
			defer mu.Unlock()
			prefixes[key[0]%4]++
			return nil
		})
	}
	if err := g.Wait(); err != nil {
		log.Fatal(err)
	}
	fmt.Println(prefixes)
}

func stretch(password string) [32]byte {
	key := sha256.Sum256([]byte(password))
	for range 2000 {
		key = sha256.Sum256(key[:])
	}
	return key
}
