// Messages compresses short messages, with a new compressor for each. The repair keeps one for each
// worker.
package main

import (
	"bytes"
	"compress/flate"
	"flag"
	"fmt"
	"log"

	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

func newCompressor() *flate.Writer {
	w, err := flate.NewWriter(nil, flate.BestSpeed) // cause: allocation
	if err != nil {
		log.Fatal(err)
	}
	return w
}

func packedSize(w *flate.Writer, id int) int {
	var packed bytes.Buffer
	w.Reset(&packed)
	for line := range 200 {
		fmt.Fprintf(w, "order %d, line %d\n", id, line*id)
	}
	w.Close()
	return packed.Len()
}

func main() {
	n := flag.Int("n", 260, "number of messages")
	repaired := flag.Bool("repaired", false, "run the repaired form")
	kept := sched.Local[*flate.Writer]{New: newCompressor}
	sched.Main(func(t *sched.Task) error {
		total, err := par.MapReduce(t.Context(), *n, 0, func(id int) (size int) {
			if !*repaired {
				return packedSize(newCompressor(), id)
			}
			kept.With(func(w **flate.Writer) { size = packedSize(*w, id) })
			return size
		}, func(a, b int) int { return a + b })
		fmt.Println(total)
		return err
	})
}
