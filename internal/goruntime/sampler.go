package goruntime

import (
	"sync"
	"sync/atomic"
	"time"
	"unsafe"
)

// The pause between two looks halves whenever a goroutine is seen to have blocked or gone on, and
// otherwise grows. So it is least if about one look in 20 finds a change.
const (
	leastPause = int64(400 * time.Microsecond)
	mostPause  = int64(10 * time.Millisecond)
	pauseGrows = 32 // by one part in this many, at each look
	// probesPerLook bounds the cost of a look. Of more it takes some, which stand for the rest.
	probesPerLook = 256
)

// A sampler looks at every probe, at random times.
type sampler struct {
	stopped uint32 // a futex on Linux
	random  uint32
	pause   int64
	inUse   uint32 // about how many probes were, at the look before
	changed bool   // at that look
}

var sampling struct {
	mu      sync.Mutex
	current *sampler
	ended   chan struct{}
}

// CanSample reports whether probes work in this build and on this release of Go.
func CanSample() bool { return Self().Visible() }

// Sample turns sampling on or off. While it is on, Go reports no deadlock. It must not be
// called in a synctest bubble.
func Sample(on bool) {
	sampling.mu.Lock()
	defer sampling.mu.Unlock()
	switch {
	case on && sampling.current == nil && CanSample():
		s, ended := &sampler{random: uint32(time.Now().UnixNano()) | 1, pause: leastPause}, make(chan struct{})
		sampling.current, sampling.ended = s, ended
		go func() {
			defer close(ended)
			s.run()
		}()
	case !on && sampling.current != nil:
		atomic.StoreUint32(&sampling.current.stopped, 1)
		sampling.current.interrupt()
		<-sampling.ended
		sampling.current = nil
	}
}

// The rest runs outside Go's scheduler: it must not grow the stack, allocate, or store a pointer.

// nextPause is random, so that no rhythm of the program can keep step with it.
//
//go:nosplit
func (s *sampler) nextPause() int64 {
	if s.changed {
		s.pause = max(s.pause/2, leastPause)
	} else if s.pause < mostPause {
		s.pause += s.pause / pauseGrows
	}
	return s.pause/2 + int64(s.draw()%uint32(s.pause))
}

//go:nosplit
func (s *sampler) draw() uint32 {
	s.random ^= s.random << 13
	s.random ^= s.random >> 17
	s.random ^= s.random << 5
	return s.random
}

//go:nosplit
//go:norace
func (s *sampler) look(elapsed int64) {
	s.changed = false
	count, stride := atomic.LoadUint32(&listed.count), s.inUse/probesPerLook+1
	s.inUse = 0
	for i := range count {
		entry, chance := &listed.blocks[i%uint32(len(listed.blocks))], stride
		if entry.emptyFor > 8 && count > 64 { // left over from a burst
			chance += 16
		}
		if chance > 1 && s.draw()%chance != 0 {
			continue
		}
		b := *(**probeBlock)(unsafe.Pointer(&entry.address))
		inUse := uint32(atomic.LoadInt32(&b.inUse))
		if inUse == 0 {
			entry.emptyFor = min(entry.emptyFor+1, 9)
			continue
		}
		entry.emptyFor, s.inUse = 0, s.inUse+inUse*chance
		for i := range b.probes {
			s.lookAt(&b.probes[i], elapsed*int64(chance))
		}
	}
}

//go:nosplit
//go:norace
func (s *sampler) lookAt(p *Probe, weight int64) {
	g := atomic.LoadUintptr(&p.g)
	if g == 0 {
		return
	}
	state, sum := stateOf(g), &p.running
	blocked := state >= Woken || state == InSyscall && threadSleeps(threadOf(g))
	if blocked {
		sum = &p.blocked
	}
	atomic.AddInt64(sum, weight)
	s.changed, p.wasBlocked = s.changed || blocked != p.wasBlocked, blocked
}
