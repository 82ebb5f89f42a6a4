package main

// static void nothing(void) {}
import "C"

import (
	"github.com/spindle/spindle/internal/goruntime/testdata/hazards/tell"
)

func main() {
	tell.Main(func() { C.nothing() })
}
