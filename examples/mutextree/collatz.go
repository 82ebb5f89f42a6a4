package main

// No number below a billion takes a thousand steps.
const (
	stepsPerBin = 25
	bins        = 1000 / stepsPerBin
)

// A chain is the way from a number down to 1.
type chain struct{ start, steps int }

// A tally sums up many chains.
type tally struct {
	histogram [bins]int
	longest   chain
}

func step(n uint64) uint64 {
	next := 3*n + 1
	if n%2 == 0 {
		next = n / 2
	}
	return next
}

// follow fills in the chains of the numbers from first on.
func follow(chains []chain, first int) {
	for i := range chains {
		c := chain{start: first + i}
		for n := uint64(c.start); n != 1; n = step(n) {
			c.steps++
		}
		chains[i] = c
	}
}

// longer breaks a tie by the lower start, so that order does not matter.
func longer(a, b chain) chain {
	if b.steps > a.steps || b.steps == a.steps && b.start < a.start {
		return b
	}
	return a
}

func (t *tally) add(chains []chain) {
	for _, c := range chains {
		t.histogram[c.steps/stepsPerBin]++
		t.longest = longer(t.longest, c)
	}
}

func merge(a, b tally) tally {
	for bin, count := range b.histogram {
		a.histogram[bin] += count
	}
	a.longest = longer(a.longest, b.longest)
	return a
}

// tallySerially tallies 1 to limit by another method: it follows each chain only
// until it meets a lower number, whose steps it remembers.
func tallySerially(limit int) *tally {
	t := &tally{longest: chain{start: 1}}
	t.histogram[0] = 1
	known := make([]uint16, limit+1)
	for start := 2; start <= limit; start++ {
		c, n := chain{start: start}, uint64(start)
		for ; n >= uint64(start); n = step(n) {
			c.steps++
		}
		c.steps += int(known[n])
		known[start] = uint16(c.steps)
		t.histogram[c.steps/stepsPerBin]++
		t.longest = longer(t.longest, c)
	}
	return t
}
