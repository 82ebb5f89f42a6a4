package work

import (
	"slices"
	"sync"
	"time"
)

// Spin does a fixed amount of arithmetic. Each step needs the one before and
// no two steps fold into one, so it takes as long in Go as in C++ or Rust.
//
//go:noinline
func Spin(x uint64, steps int) uint64 { return spin(x, steps) }

func spin(x uint64, steps int) uint64 {
	for range steps {
		x = (x ^ x>>29) * 0x9E3779B97F4A7C15
	}
	return x
}

// scramble returns item i of a sequence that looks random and is the same in every language.
func scramble(i int) uint64 { return spin(uint64(i)+1, 3) }

// SpinFree does the work of a [Grain] task, or the part of a [Locks] task that comes before the lock.
func (j *Job) SpinFree(below int) uint64 {
	return Spin(uint64(below)+1, j.FreeSteps)
}

// StepsFor returns how many steps of [Spin] take d on this machine.
func StepsFor(d time.Duration) int { return int(float64(d) * stepsPerNanosecond()) }

// stepsPerNanosecond is measured once, so that tasks of one length are equal in every workload.
var stepsPerNanosecond = sync.OnceValue(func() float64 {
	const steps = 200_000
	var trials [31]time.Duration
	x := uint64(1)
	for i := range trials {
		start := time.Now()
		x = Spin(x, steps)
		trials[i] = time.Since(start)
	}
	slices.Sort(trials[:])
	return steps / float64(max(trials[len(trials)/2], 1))
})
