//go:build !purego

package clock

import (
	"bytes"
	"fmt"
	"os"
	"sync"
)

func cycles() uint64

// cyclesUnfit leaves the judgement to the kernel, which drops the TSC as its
// clock source when it is unsteady or differs between CPUs.
var cyclesUnfit = sync.OnceValue(func() error {
	source, err := os.ReadFile("/sys/devices/system/clocksource/clocksource0/current_clocksource")
	if err != nil {
		return fmt.Errorf("the kernel does not tell whether it trusts the TSC: %w", err)
	}
	if source = bytes.TrimSpace(source); string(source) != "tsc" {
		return fmt.Errorf("the kernel keeps time with %q, not with the TSC", source)
	}
	return nil
})
