package hist

import (
	"encoding/binary"
	"errors"

	"github.com/spindle/spindle/internal/measure/wire"
)

var errMalformed = errors.New("a histogram is malformed")

// GobEncode writes the precision, the sum and the maximum, and then the index and
// the count of each bucket that is not empty.
func (c Counts) GobEncode() ([]byte, error) {
	var out []byte
	put := func(numbers ...int64) {
		for _, n := range numbers {
			out = binary.AppendVarint(out, n)
		}
	}
	put(int64(c.precision), c.sum, c.max)
	for at, p := range c.pages {
		for i := 0; p != nil && i < pageSize; i++ {
			if p.buckets[i] > 0 {
				put(int64(at*pageSize+i), p.buckets[i])
			}
		}
	}
	return out, nil
}

// GobDecode refuses what no Recorder can have made.
func (c *Counts) GobDecode(data []byte) error {
	var numbers []int64
	for in := wire.Read(data); in.More(); {
		if numbers = append(numbers, in.Signed()); !in.OK() || len(numbers) > 3+2*maxPages*pageSize {
			return errMalformed
		}
	}
	if len(numbers) < 3 || len(numbers)%2 == 0 || numbers[0] < 0 || numbers[0] > int64(Fine) || numbers[2] < 0 {
		return errMalformed
	}
	*c = Counts{precision: Precision(numbers[0]), sum: numbers[1], max: numbers[2]}
	last := int64(-1)
	for rest := numbers[3:]; len(rest) > 0; rest = rest[2:] {
		bucket, n := rest[0], rest[1]
		if c.precision == 0 || bucket <= last || bucket > int64(c.precision.bucketOf(Highest)) || n <= 0 || c.total+n < 0 {
			return errMalformed
		}
		at := int(bucket / pageSize)
		if at >= len(c.pages) {
			c.pages = append(append(c.pages, make([]*page, at-len(c.pages))...), new(page))
		}
		c.pages[at].buckets[bucket%pageSize] = n
		c.pages[at].total += n
		c.total, last = c.total+n, bucket
	}
	return nil
}
