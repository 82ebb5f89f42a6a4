package main

import (
	"runtime"

	"github.com/spindle/spindle/internal/goruntime/testdata/hazards/tell"
)

func main() {
	tell.Main(func() { runtime.SetDefaultGOMAXPROCS() })
}
