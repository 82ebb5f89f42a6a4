// Catalog shuffles a deck for each shelf in the root task, and then files products under the lock of
// their shard, nearly always the same one. The repair shuffles in parallel, and spreads the products
// over the shards.
package main

import (
	"crypto/sha512"
	"encoding/binary"
	"flag"
	"fmt"
	"math/rand/v2"

	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

type shard struct {
	mu       *lock.Mutex
	checksum uint64
	_        [112]byte
}

func (s *shard) file(product uint64) {
	s.mu.Lock() // cause: lock
	var record [32 << 10]byte
	binary.LittleEndian.PutUint64(record[:], product)
	digest := sha512.Sum512(record[:]) // cause: lock
	s.checksum += binary.LittleEndian.Uint64(digest[:])
	s.mu.Unlock() // cause: lock
}

func shuffle(seed int) uint64 {
	var deck [8000]uint16
	for i := range deck {
		deck[i] = uint16(i)
	}
	rand.New(rand.NewPCG(uint64(seed), 10)).Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] }) // cause: serial
	return uint64(deck[0])
}

func shuffleAll(products []uint64) {
	for i := range products {
		products[i] = shuffle(i) // cause: serial
	}
}

func main() {
	n := flag.Int("n", 910, "number of products")
	repaired := flag.Bool("repaired", false, "run the repaired form")
	shards := make([]shard, 64)
	for i := range shards {
		shards[i].mu = lock.NewMutex("shard")
	}
	sched.Main(func(t *sched.Task) error {
		products := make([]uint64, *n)
		choose := func(product uint64) uint64 { return product / 7800 }
		if *repaired {
			choose = func(product uint64) uint64 { return product % 64 }
			if err := par.For(t.Context(), *n, func(i int) { products[i] = shuffle(i) }); err != nil {
				return err
			}
		} else {
			shuffleAll(products)
		}
		return par.ForEach(t.Context(), products, func(p uint64) { shards[choose(p)].file(p) })
	})
	var sum uint64
	for i := range shards {
		sum += shards[i].checksum
	}
	fmt.Println(sum)
}
