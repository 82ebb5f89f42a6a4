//go:build (amd64 || arm64 || 386) && !purego

package goruntime

import (
	"math/bits"
	"runtime"
	"sync/atomic"
	"unsafe"
)

type gHalves = [gWords * bits.UintSize / 32]atomic.Uint32

// statusHalf is the index of the status in g, in 32-bit words. Prepare writes it.
var statusHalf = notFound

func ownHalves() *gHalves { return (*gHalves)(unsafe.Pointer(getg())) }

// threadWord is g's pointer to the thread that runs it, which Go's assembler knows too.
const threadWord = 6

func ownThread() *atomic.Uintptr { return (*atomic.Uintptr)(unsafe.Pointer(&getg()[threadWord])) }

// findStatus returns the only half word of a goroutine's g that reads as running
// when it looks itself, and as waiting once it waits. It finds none unless
// threadWord is set at first, and clear then.
func findStatus() int {
	type view struct {
		g       *gHalves
		thread  *atomic.Uintptr
		running []int
	}
	views, done := make(chan view, 1), make(chan struct{})
	defer close(done)
	go func() {
		v := view{g: ownHalves(), thread: ownThread()}
		for i := range v.g {
			if v.g[i].Load()&^statusScanned == statusRunning && v.thread.Load() != 0 {
				v.running = append(v.running, i)
			}
		}
		views <- v
		<-done
	}()
	v := <-views
	for range 1_000_000 { // some tenths of a second, if its thread has lost the CPU
		for _, i := range v.running {
			if v.g[i].Load() == statusWaiting && v.thread.Load() == 0 {
				return i
			}
		}
		runtime.Gosched()
	}
	return notFound
}

// Watch returns a handle on the calling goroutine.
func Watch() Watched {
	if statusHalf == notFound {
		return Watched{number: numberIn(traceHeader())}
	}
	return Watched{status: &ownHalves()[statusHalf], thread: ownThread(), number: ownNumber()}
}

// The runtime's source promises to keep this name and type.
//
//go:linkname writeBarrier runtime.writeBarrier
var writeBarrier struct {
	enabled atomic.Uint32
	_       uint64
}

// Collecting reports whether the garbage collector is marking. A goroutine that
// waits for it then seems blocked.
func Collecting() bool { return writeBarrier.enabled.Load() != 0 }
