package explore

import "time"

// shortestSpin is so long that a loop which spins until some time ends after a
// few rounds.
const shortestSpin = int64(25 * time.Microsecond)

// Now stands in for clock.Now. Each thread has a clock of its own, which only it
// moves, so that reading it is no step.
func Now() int64 { return current.running.now }

// Spin stands in for spin.For: it moves the caller's clock on.
func Spin(nanos int64) (now int64) {
	current.running.now += max(nanos, shortestSpin)
	return Now()
}
