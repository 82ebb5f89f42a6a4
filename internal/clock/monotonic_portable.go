//go:build purego

package clock

import "time"

var started = time.Now()

func monotonic() int64 { return int64(time.Since(started)) }
