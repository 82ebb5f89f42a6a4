package codec

import (
	"sync/atomic"
	"time"

	"github.com/spindle/spindle/internal/measure/clock"
)

// A Meter adds up the time that codecs have taken. Every value is timed. The zero value is ready.
type Meter struct{ encoding, decoding atomic.Int64 }

// Encoding returns the time in Append.
func (m *Meter) Encoding() time.Duration { return time.Duration(m.encoding.Load()) }

// Decoding returns the time in Decode.
func (m *Meter) Decoding() time.Duration { return time.Duration(m.decoding.Load()) }

func since(start int64) int64 { return max(clock.Now()-start, 0) }
