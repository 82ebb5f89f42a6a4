//go:build !unix

package trial

import "time"

func resources() (cpu time.Duration, peak int64) { return 0, 0 }
