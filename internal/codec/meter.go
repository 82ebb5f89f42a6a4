package codec

import (
	"sync/atomic"
	"time"

	"github.com/spindle/spindle/internal/clock"
)

// A Meter counts what codecs have done. Every value is timed. The zero value is ready.
type Meter struct{ encoded, decoded tally }

// Totals are one direction of a Meter.
type Totals struct {
	Values, Bytes int64
	Time          time.Duration
}

// Encoded returns the totals of Append.
func (m *Meter) Encoded() Totals { return m.encoded.read() }

// Decoded returns the totals of Decode.
func (m *Meter) Decoded() Totals { return m.decoded.read() }

type tally struct{ values, bytes, time atomic.Int64 }

func (t *tally) add(bytes int, start int64) {
	t.time.Add(max(clock.Now()-start, 0))
	t.bytes.Add(int64(bytes))
	t.values.Add(1)
}

func (t *tally) read() Totals {
	return Totals{t.values.Load(), t.bytes.Load(), time.Duration(t.time.Load())}
}
