//go:build !unix

package snapshot

import "github.com/spindle/spindle/internal/measure/reading"

func readUsage(into *reading.System) {
	for _, f := range []reading.Figure{reading.CPUUser, reading.CPUSystem, reading.VoluntarySwitches, reading.InvoluntarySwitches} {
		into.Set(f, 0, errNoProc)
	}
}
