// Journal has tasks poll for their turn, and encode their entries once it has come. The repair encodes
// them first.
package main

import (
	"flag"
	"fmt"
	"runtime"
	"strconv"
	"sync/atomic"

	"github.com/spindle/spindle/sched"
)

type journal struct {
	next, turn atomic.Int64
	sum        uint32
}

func (j *journal) awaitTurn(entry int64) {
	for j.turn.Load() != entry { // cause: spinning
		continue
	}
}

func (j *journal) write(entries int64, encodeFirst bool) {
	for entry := j.next.Add(1) - 1; entry < entries; entry = j.next.Add(1) - 1 {
		var code uint32
		if encodeFirst {
			code = encode(entry)
		}
		j.awaitTurn(entry) // cause: spinning
		if !encodeFirst {
			code = encode(entry)
		}
		j.sum = j.sum*31 + code
		j.turn.Add(1)
	}
}

func encode(entry int64) (code uint32) {
	var digits [32]byte
	for field := range 6000 {
		for _, c := range strconv.AppendFloat(digits[:0], float64(entry)/float64(field+1), 'g', -1, 64) {
			code += uint32(c)
		}
	}
	return code
}

func main() {
	n := flag.Int("n", 170, "number of entries")
	repaired := flag.Bool("repaired", false, "run the repaired form")
	var j journal
	sched.Main(func(t *sched.Task) error {
		for range runtime.GOMAXPROCS(0) {
			t.Apply(func(*sched.Task) { j.write(int64(*n), *repaired) })
		}
		return nil
	})
	fmt.Println(j.sum)
}
