package main

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"time"

	"github.com/spindle/spindle/counters"
	"github.com/spindle/spindle/lock"
)

// A mix is empty holds of one uncontended mutex, with long ones among them.
type mix struct {
	every     int
	hold, gap time.Duration // a long gap, if any, comes half way between long holds
	periodic  bool
}

// checkHoldTimes prints time/hold over what the program's own clock says.
func checkHoldTimes(wanted *regexp.Regexp) {
	const us, ms = time.Microsecond, time.Millisecond
	for _, m := range []mix{
		{1, 2 * us, 2 * us, true}, {20, 5 * us, 0, false}, {100, 50 * us, 50 * us, true}, {1000, 200 * us, 0, true}, {1000, 200 * us, 0, false},
		{1000, 200 * us, 400 * us, false}, {10_000, ms, 0, true}, {200_000, 30 * ms, 20 * ms, true},
	} {
		row := fmt.Sprintf("hold %v, gap %v, 1 in %d, periodic %t", m.hold, m.gap, m.every, m.periodic)
		if !wanted.MatchString(row) {
			continue
		}
		var ratios []float64
		for range 5 {
			ratios = append(ratios, m.run(200*ms))
		}
		fmt.Printf("%-52s%8.2f  time/hold over the program's clock (target 0.90 to 1.10); from %.2f to %.2f\n", row, median(ratios), ratios[0], ratios[4])
	}
}

func burn(d time.Duration) time.Duration {
	for start := time.Now(); ; {
		if took := time.Since(start); took >= d {
			return took
		}
	}
}

func (m mix) run(length time.Duration) (ratio float64) {
	mu, before := lock.NewMutex("mix"), counters.Read()
	brief := func(n int) (held time.Duration) {
		if !m.periodic {
			n = int(rand.ExpFloat64() * float64(n))
		}
		start := time.Now()
		for range n {
			mu.Lock()
			sink++
			mu.Unlock()
		}
		return time.Since(start) / 2 // one of the two atomic operations is inside
	}
	var held time.Duration
	for start := time.Now(); time.Since(start) < length; {
		held += brief(m.every / 2)
		mu.Lock()
		held += burn(m.hold)
		mu.Unlock()
		if held += brief(m.every / 2); m.gap > 0 {
			burn(m.gap)
		}
	}
	measured, err := counters.Read().Since(before).Value("/locks/time/hold@mix")
	check(err)
	return float64(measured) / float64(held)
}
