// Pargzip compresses standard input to standard output, on a pipeline of three stages:
//
//	go run ./examples/pargzip --explain <big.tar >big.tar.gz
//	gzip -dc big.tar.gz | cmp - big.tar
//
// The pipeline is in blockgzip/compress.go.
package main

import (
	"errors"
	"flag"
	"os"

	"golang.org/x/term"

	"github.com/spindle/spindle/examples/pargzip/blockgzip"
	"github.com/spindle/spindle/sched"
)

func main() {
	sched.Main(func(t *sched.Task) error {
		if flag.NArg() > 0 || term.IsTerminal(int(os.Stdout.Fd())) {
			return errors.New("give the files by redirection: pargzip <FILE >FILE.gz")
		}
		return blockgzip.Compress(t.Context(), os.Stdout, os.Stdin)
	})
}
