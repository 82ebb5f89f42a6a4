// Backup is a pipeline that makes blocks, compresses them and sums their checksums. The repair runs a
// compressor for each CPU.
package main

import (
	"bytes"
	"compress/flate"
	"encoding/binary"
	"flag"
	"fmt"
	"hash/crc32"
	"log"
	"math/rand/v2"
	"runtime"
	"sync"
)

func main() {
	n := flag.Int("n", 170, "number of blocks")
	repaired := flag.Bool("repaired", false, "run the repaired form")
	flag.Parse()
	compressors := 1
	if *repaired {
		compressors = runtime.GOMAXPROCS(0)
	}
	raw, packed := make(chan []byte, 8), make(chan []byte, 8)
	go read(*n, raw)
	var wg sync.WaitGroup
	for range compressors {
		wg.Go(func() { compress(raw, packed) })
	}
	go func() {
		wg.Wait()
		close(packed)
	}()
	var sum uint32
	for block := range packed {
		sum += crc32.ChecksumIEEE(block)
	}
	fmt.Println(sum)
}

func read(blocks int, out chan<- []byte) {
	defer close(out)
	r := rand.New(rand.NewPCG(3, 4))
	for range blocks {
		block := make([]byte, 0, 16<<10)
		for len(block) < cap(block) {
			block = binary.LittleEndian.AppendUint64(block, r.Uint64()&0x0703070307030703)
		}
		out <- block
	}
}

func compress(in <-chan []byte, out chan<- []byte) {
	w, err := flate.NewWriter(nil, flate.BestCompression)
	if err != nil {
		log.Fatal(err)
	}
	for block := range in {
		var packed bytes.Buffer
		w.Reset(&packed)
		_, _ = w.Write(block) // cause: stage
		w.Close()             // cause: stage
		out <- packed.Bytes()
	}
}
