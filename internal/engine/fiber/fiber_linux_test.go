package fiber

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"golang.org/x/sys/unix"
)

// Without procPin, Go preempts a carrier in the window several times a second,
// and it goes on in another thread.
func TestLockedCarriersKeepTheirThreads(t *testing.T) {
	if !CanLock {
		t.Skip("a purego build has no locked carriers")
	}
	var stop atomic.Bool
	var all sync.WaitGroup
	for range 3 {
		all.Go(func() {
			carry(true, func(c Carrier) {
				var f *Fiber
				f = c.New(func() {
					for !stop.Load() {
						f.Suspend()
					}
				})
				thread := unix.Gettid()
				for i := 0; c.Resume(f); i++ {
					if i%256 == 0 && !assert.Equal(t, thread, unix.Gettid()) {
						stop.Store(true)
					}
				}
			})
		})
	}
	for start := time.Now(); time.Since(start) < time.Second; {
		runtime.GC()
	}
	stop.Store(true)
	all.Wait()
}
