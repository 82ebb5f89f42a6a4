// Keystore derives keys under the lock of its cache, and then seals them one by one. The repair
// derives them outside the lock, and seals them in parallel.
package main

import (
	"crypto/sha256"
	"crypto/sha512"
	"encoding/binary"
	"flag"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
)

type cache struct {
	mu   sync.Mutex
	keys map[int][32]byte
}

func (c *cache) fill(user int) {
	c.mu.Lock()                 // cause: lock
	c.keys[user] = derive(user) // cause: lock
	c.mu.Unlock()               // cause: lock
}

func (c *cache) put(user int, key [32]byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.keys[user] = key
}

func derive(user int) [32]byte {
	key := [32]byte{byte(user), byte(user >> 8)}
	for range 500 {
		key = sha256.Sum256(key[:]) // cause: lock
	}
	return key
}

func seal(key [32]byte) uint64 {
	box := sha512.Sum512(key[:])
	for range 350 {
		box = sha512.Sum512(box[:]) // cause: serial
	}
	return binary.LittleEndian.Uint64(box[:])
}

func sealAll(keys map[int][32]byte) (sum uint64) {
	for _, key := range keys {
		sum += seal(key) // cause: serial
	}
	return sum
}

func main() {
	n := flag.Int("n", 530, "number of users")
	repaired := flag.Bool("repaired", false, "run the repaired form")
	flag.Parse()
	c := cache{keys: map[int][32]byte{}}
	if !*repaired {
		forEach(*n, c.fill)
		fmt.Println(sealAll(c.keys))
		return
	}
	forEach(*n, func(user int) { c.put(user, derive(user)) })
	var sum atomic.Uint64
	forEach(*n, func(user int) { sum.Add(seal(c.keys[user])) })
	fmt.Println(sum.Load())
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
