//go:build !linux || !(amd64 || arm64) || race || msan || asan || purego

package goruntime

import (
	"sync"
	"sync/atomic"
	"time"
)

// run sleeps on Go's timers. It is late when every processor is busy, and is then let in by
// whichever goroutine stops first; so a look stands for no more than the pause that was asked for.
func (s *sampler) run() {
	for atomic.LoadUint32(&s.stopped) == 0 {
		pause, began := s.nextPause(), time.Now()
		time.Sleep(time.Duration(pause))
		woke := time.Now()
		samplerHeld.Lock()
		s.look(min(int64(woke.Sub(began)), pause+int64(2*time.Millisecond)) + int64(time.Since(woke)))
		samplerHeld.Unlock()
	}
}

var samplerHeld sync.Mutex

// HideSampler keeps the sampler from looking like a goroutine that has work to do, until show.
func HideSampler() (show func()) {
	samplerHeld.Lock()
	time.Sleep(2 * time.Duration(mostPause)) // its timer has then fired
	return samplerHeld.Unlock
}

func (*sampler) interrupt() {}
