package main

import (
	"iter"
	"slices"

	"github.com/spindle/spindle/internal/goruntime/testdata/hazards/tell"
)

func main() {
	tell.Main(func() { iter.Pull(slices.Values([]struct{}{{}})) })
}
