//go:build !purego

package clock

import (
	"bytes"
	"os"
)

func cycles() uint64

// kernelUsesCycles leaves the judgement to the kernel, which drops the TSC as
// its clock source when it is unsteady or differs between CPUs.
func kernelUsesCycles() bool {
	source, err := os.ReadFile("/sys/devices/system/clocksource/clocksource0/current_clocksource")
	return err == nil && string(bytes.TrimSpace(source)) == "tsc"
}
