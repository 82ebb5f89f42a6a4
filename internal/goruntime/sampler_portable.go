//go:build !linux || !(amd64 || arm64) || race || msan || asan || purego

package goruntime

import (
	"sync/atomic"
	"time"
)

// run sleeps on Go's timers. It is late when every processor is busy, and is then let in by
// whichever goroutine stops first; so a look stands for no more than the pause that was asked for.
func (s *sampler) run() {
	for atomic.LoadUint32(&s.stopped) == 0 {
		pause, began := s.nextPause(), time.Now()
		time.Sleep(time.Duration(pause))
		s.look(min(int64(time.Since(began)), pause+int64(2*time.Millisecond)))
	}
}

func (*sampler) interrupt() {}
