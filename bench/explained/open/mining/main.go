// Mining finds a proof of work for each block of a sequence, with package par alone. It scales.
package main

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"flag"
	"fmt"
	"log"

	"github.com/spindle/spindle/sched/par"
)

func mine(block int) (nonce uint64) {
	var header [16]byte
	binary.LittleEndian.PutUint64(header[:], uint64(block))
	for ; ; nonce++ {
		binary.LittleEndian.PutUint64(header[8:], nonce)
		if digest := sha256.Sum256(header[:]); digest[0] == 0 && digest[1] < 32 {
			return nonce
		}
	}
}

func main() {
	n := flag.Int("n", 240, "number of blocks")
	flag.Parse()
	blocks := func(yield func(int) bool) {
		for i := 0; i < *n && yield(i); i++ {
			continue
		}
	}
	var attempts uint64
	for nonce, err := range par.MapSeqUnordered(context.Background(), blocks, mine) {
		if err != nil {
			log.Fatal(err)
		}
		attempts += nonce
	}
	fmt.Println(attempts)
}
