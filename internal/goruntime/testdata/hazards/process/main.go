package main

import (
	"os"

	"github.com/spindle/spindle/internal/goruntime/testdata/hazards/tell"
)

func main() {
	tell.Main(func() { _, _ = os.StartProcess("", nil, nil) })
}
