// Wordcount prints the ten commonest words in UTF-8 files. It counts and merges in
// parallel, with [par.ReduceByKey]. A word is a run of letters, in lower case.
//
//	go run ./examples/wordcount docs/*.md
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"

	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

type entry struct {
	word  string
	count int
}

func main() {
	sched.Main(func(t *sched.Task) error {
		if flag.NArg() == 0 {
			return errors.New("name the files to count")
		}
		counts, err := count(t.Context(), flag.Args())
		if err != nil {
			return err
		}
		entries := make([]entry, 0, counts.Len())
		for word, n := range counts.All() {
			entries = append(entries, entry{word, n})
		}
		err = par.SortFunc(t.Context(), entries, func(a, b entry) int {
			return cmp.Or(cmp.Compare(b.count, a.count), cmp.Compare(a.word, b.word))
		})
		if err != nil {
			return err
		}
		for _, e := range entries[:min(10, len(entries))] {
			fmt.Printf("%9d %s\n", e.count, e.word)
		}
		fmt.Println("distinct words:", len(entries))
		return nil
	})
}
