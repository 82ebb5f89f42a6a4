package par

import "math/bits"

// blocks cuts the indices from 0 up to n at the multiples of length. Unlike the
// pieces of a loop, blocks are the same in every run.
type blocks struct{ n, length int }

func (b blocks) count() int {
	if b.n == 0 {
		return 0
	}
	return (b.n-1)/b.length + 1
}

func (b blocks) bounds(block int) (lo, hi int) {
	lo = block * b.length
	return lo, lo + min(b.length, b.n-lo)
}

// roughRoot returns a power of two near the square root of n.
func roughRoot(n int) int { return 1 << (bits.Len(uint(n)) / 2) }
