//go:build !unix

package sched

import "os"

// waitsSignal is nil, for this platform has no signal to spare.
var waitsSignal os.Signal
