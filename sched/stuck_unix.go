//go:build unix

package sched

import (
	"os"
	"syscall"
)

// waitsSignal is one that a Go program otherwise ignores.
var waitsSignal os.Signal = syscall.SIGUSR1
