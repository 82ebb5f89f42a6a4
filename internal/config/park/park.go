// Package park is the replaceable part with which an idle worker sleeps.
package park

import (
	"time"

	"github.com/spindle/spindle/internal/config/parts"
	"github.com/spindle/spindle/internal/engine/sleep"
)

// Spin names each parker's tunable: how long a worker usually spins before it sleeps,
// which should be about what sleeping and waking cost with that parker.
const Spin = "spin"

func spin(usual time.Duration) []parts.Tunable {
	return []parts.Tunable{parts.Duration(Spin, usual, time.Microsecond, 10*time.Millisecond, "between short gaps, spin for this `TIME` before sleeping")}
}

// Part has, for each parker, the function that makes one worker's place to sleep.
var Part = parts.Part[func() sleep.Sleeper]{
	Name:  "parker",
	Usage: "put idle workers to sleep with",
	Candidates: []parts.Candidate[func() sleep.Sleeper]{
		{Name: "channel", Priority: 20, Tunables: spin(50 * time.Microsecond), Value: sleep.NewSleeper},
		{Name: "futex", Priority: 10, Tunables: spin(50 * time.Microsecond), Value: newFutex, Probe: probeFutex},
	},
}
