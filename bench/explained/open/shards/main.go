// Shards checks files in a task for each, though one file holds most of the blocks. The repair checks
// a file's blocks in a parallel loop.
package main

import (
	"crypto/sha256"
	"encoding/binary"
	"flag"
	"fmt"
	"sync/atomic"

	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

func main() {
	n := flag.Int("n", 220, "number of blocks in a small file")
	repaired := flag.Bool("repaired", false, "run the repaired form")
	sched.Main(func(t *sched.Task) error {
		var sum atomic.Uint64
		err := sched.Run(t.Context(), func(t *sched.Task) error {
			for file := range 9 {
				blocks := *n
				if file == 4 {
					blocks *= 40
				}
				t.Apply(func(t *sched.Task) { // cause: straggler
					if !*repaired {
						sum.Add(checkBlocks(0, blocks))
					} else if err := par.Range(t.Context(), blocks, func(lo, hi int) { sum.Add(checkBlocks(lo, hi)) }); err != nil {
						t.Fail(err)
					}
				})
			}
			return nil
		})
		fmt.Println(sum.Load())
		return err
	})
}

func checkBlocks(lo, hi int) (sum uint64) {
	var block [4096]byte
	for i := lo; i < hi; i++ { // cause: straggler
		binary.LittleEndian.PutUint64(block[:], uint64(i))
		digest := sha256.Sum256(block[:]) // cause: straggler
		sum += binary.LittleEndian.Uint64(digest[:])
	}
	return sum
}
