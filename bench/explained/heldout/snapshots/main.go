// Snapshots copies a store that no cache holds, many times over. The repair makes all the copies of
// one page before the next.
package main

import (
	"flag"
	"fmt"

	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

const pageSize, copies = 128 << 10, 16

func copyPage(to, from []byte, page int) {
	copy(to[page*pageSize:][:pageSize], from[page*pageSize:]) // cause: bandwidth
}

func main() {
	n := flag.Int("n", 400, "number of pages")
	repaired := flag.Bool("repaired", false, "run the repaired form")
	sched.Main(func(t *sched.Task) error {
		stores := [2][]byte{make([]byte, *n*pageSize), make([]byte, *n*pageSize)}
		stores[0][0] = 7
		outer, inner := copies, 1
		if *repaired {
			outer, inner = 1, copies
		}
		for i := range outer {
			err := par.For(t.Context(), *n, func(page int) {
				for j := range inner {
					copyPage(stores[(i+j+1)%2], stores[(i+j)%2], page)
				}
			})
			if err != nil {
				return err
			}
		}
		fmt.Println(stores[1][0])
		return nil
	})
}
