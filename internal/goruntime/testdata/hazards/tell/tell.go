// Package tell prints what goruntime finds in a program that has fibers.
package tell

import (
	"fmt"
	"os"
	"runtime"

	"github.com/spindle/spindle/internal/engine/fiber"
	"github.com/spindle/spindle/internal/goruntime"
)

var linked []any

// Main prints the hazard or, given an argument, the functions. It links use, and never calls it.
func Main(use func()) {
	linked = append(linked, use, fiber.Carrier.New)
	if len(os.Args) == 1 {
		fmt.Print(goruntime.PinHazard())
	} else {
		for name := range goruntime.Functions {
			fmt.Println(name)
		}
	}
	runtime.KeepAlive(linked)
}
