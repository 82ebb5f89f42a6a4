// Depgraph parses a Go package and all that it imports, in parallel and each once, with a
// [par.OnceMap]. It prints the longest chain of imports, which no build can run in parallel,
// or names a cycle.
//
//	go run ./examples/depgraph net/http
package main

import (
	"errors"
	"flag"
	"fmt"
	"go/build"
	"slices"
	"strings"

	"github.com/spindle/spindle/sched"
)

func main() {
	sched.Main(func(t *sched.Task) error {
		if flag.NArg() != 1 {
			return errors.New("name one package, such as net/http")
		}
		chain, err := longestChain(t.Context(), flag.Arg(0), imports)
		if err == nil {
			fmt.Println(strings.Join(chain, "\n"))
		}
		return err
	})
}

func imports(path string) ([]string, error) {
	p, err := build.Import(path, ".", 0)
	if err != nil {
		return nil, err
	}
	needed := slices.DeleteFunc(p.Imports, func(path string) bool { return path == "C" })
	for i, path := range needed {
		if p.Goroot && strings.HasPrefix(path, "golang.org/") { // the standard library has its own copies
			needed[i] = "vendor/" + path
		}
	}
	return needed, nil
}
