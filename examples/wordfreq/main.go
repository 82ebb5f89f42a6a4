// Wordfreq prints the commonest words in files and directory trees, by default
// in Go's own source. A word is a run of letters, in lower case.
//
// Each worker counts into a map of its own, so the loop over the files takes no
// lock. Each phase has a name, so the counters show what it cost:
//
//	go run ./examples/wordfreq --print-counters --print-counter='/threads/time/cumulative@*'
//	go run ./examples/wordfreq --top=5 docs LICENSE
//
// It skips binary files, and follows a link only if that is an argument. A file
// that cannot be read is reported, the rest are counted, and the status is 1.
package main

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"os/exec"
	"path/filepath"
	"strings"

	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

func main() {
	top := flag.Int("top", 20, "number of words to print")
	sched.Main(func(t *sched.Task) error {
		if *top < 1 {
			return fmt.Errorf("--top=%d: give a number from 1 up", *top)
		}
		if flag.NArg() > 0 {
			return run(t.Context(), flag.Args(), *top)
		}
		goroot, err := exec.CommandContext(t.Context(), "go", "env", "GOROOT").Output()
		if err != nil {
			return fmt.Errorf("find Go's source: %w; name a file or a directory instead", err)
		}
		return run(t.Context(), []string{filepath.Join(strings.TrimSpace(string(goroot)), "src")}, *top)
	})
}

func run(ctx context.Context, roots []string, top int) error {
	var files corpus
	err := sched.Run(sched.WithName(ctx, "walk"), func(t *sched.Task) error { return files.walk(t.Context(), roots) })
	if err != nil {
		return err
	}

	tallies := sched.Local[tally]{New: func() tally { return tally{} }}
	err = par.ForEach(sched.WithName(ctx, "count"), files.paths, func(path string) {
		text := files.read(path)
		tallies.With(func(own *tally) { own.add(text) })
	})
	if err != nil {
		return err
	}

	var words []entry
	err = sched.Run(sched.WithName(ctx, "rank"), func(t *sched.Task) error {
		words = tallies.Combine(merge).entries()
		return par.SortFunc(t.Context(), words, func(a, b entry) int {
			return cmp.Or(cmp.Compare(b.count, a.count), cmp.Compare(a.word, b.word))
		})
	})
	if err != nil {
		return err
	}

	for _, e := range words[:min(top, len(words))] {
		fmt.Printf("%9d %s\n", e.count, e.word)
	}
	fmt.Printf("distinct words: %d; files counted: %d, skipped: %d\n", len(words), files.counted.Load(), files.skipped.Load())
	if files.incomplete.Load() {
		return errors.New("the counts lack what could not be read")
	}
	return nil
}
