package main

import (
	"slices"

	"github.com/spindle/spindle/internal/goruntime/testdata/hazards/tell"
)

func main() {
	tell.Main(func() { _ = slices.Collect(slices.Values([]int{1})) })
}
