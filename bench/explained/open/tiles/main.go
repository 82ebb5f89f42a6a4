// Tiles renders tiles into new canvases, and then signs them one by one. The repair keeps a canvas for
// each worker, and signs in parallel.
package main

import (
	"context"
	"crypto/sha256"
	"encoding/binary"
	"flag"
	"fmt"
	"hash/crc32"
	"log"
	"slices"

	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

const canvasSize = 256 << 10

func newCanvas() []byte {
	return make([]byte, canvasSize) // cause: allocation
}

func render(canvas []byte, tile int) uint32 {
	drawn := canvas[:16<<10]
	for i := range drawn {
		drawn[i] = byte(i * tile >> 3)
	}
	return crc32.ChecksumIEEE(drawn)
}

func sign(checksum uint32) uint32 {
	digest := sha256.Sum256(binary.LittleEndian.AppendUint32(nil, checksum))
	for range 120 {
		digest = sha256.Sum256(digest[:]) // cause: serial
	}
	return binary.LittleEndian.Uint32(digest[:])
}

func signAll(tiles []uint32) {
	for i := range tiles {
		tiles[i] = sign(tiles[i]) // cause: serial
	}
}

func main() {
	n := flag.Int("n", 1200, "number of tiles")
	repaired := flag.Bool("repaired", false, "run the repaired form")
	flag.Parse()
	ctx, tiles := context.Background(), make([]uint32, *n)
	if *repaired {
		canvases := sched.Local[[]byte]{New: newCanvas}
		if err := par.For(ctx, *n, func(i int) { canvases.With(func(c *[]byte) { tiles[i] = sign(render(*c, i)) }) }); err != nil {
			log.Fatal(err)
		}
	} else {
		if err := par.For(ctx, *n, func(i int) { tiles[i] = render(newCanvas(), i) }); err != nil {
			log.Fatal(err)
		}
		signAll(tiles)
	}
	fmt.Println(slices.Max(tiles))
}
