//go:build (amd64 || arm64 || 386) && !purego

package goruntime

import (
	"math/bits"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"
	"unsafe"
)

// The values of g's status, which debuggers rely on too.
const (
	statusRunnable = 1
	statusRunning  = 2
	statusSyscall  = 3
	statusWaiting  = 4
	statusScanned  = 0x1000 // a flag
)

// Offsets in g that Go's assembler knows too.
const (
	wordSize     = bits.UintSize / 8
	threadOffset = 6 * wordSize // of the thread that runs it, or nil
	resumeOffset = 8 * wordSize // of the code at which it last stopped
)

// What Prepare has found out. An offset is 0 if the field was not found.
var (
	statusOffset uintptr
	reasonOffset uintptr // of why it last parked; 0 there in a new goroutine
	threadIDAt   uintptr // in the thread's structure
	lockCountAt  uintptr // likewise, of the word with the count of LockOSThread
	parkedAt     uintptr // where every goroutine that parks has stopped
	mutexReasons [256]bool
)

// These read memory that the runtime writes without telling the race detector. The
// sampler calls them outside Go's scheduler, where the stack cannot grow.

//go:nosplit
//go:norace
func peek32(address uintptr) uint32 { return atomic.LoadUint32(*(**uint32)(unsafe.Pointer(&address))) }

//go:nosplit
//go:norace
func peekWord(address uintptr) uintptr {
	return atomic.LoadUintptr(*(**uintptr)(unsafe.Pointer(&address)))
}

//go:nosplit
//go:norace
func reasonOf(g uintptr) uint8 { return uint8(peek32(g + reasonOffset)) } // these CPUs are little-endian

// stateOf knows a parked goroutine by where it has stopped, not by its status, of which
// each Go release may bring a new one.
//
//go:nosplit
//go:norace
func stateOf(g uintptr) State {
	switch status := peek32(g+statusOffset) &^ statusScanned; {
	case status == statusSyscall:
		return InSyscall
	// Go also calls a goroutine waiting while it does the collector's work, on its thread.
	case status == statusRunning || peekWord(g+threadOffset) != 0 || peek32(g+statusOffset)&^statusScanned != status:
		return Running
	case peekWord(g+resumeOffset) != parkedAt && status == statusRunnable:
		return Preempted
	case peekWord(g+resumeOffset) != parkedAt:
		return InCoroutine
	case status == statusRunnable:
		return Woken
	case mutexReasons[reasonOf(g)]:
		return ParkedAtMutex
	}
	return Parked
}

// threadOf returns the kernel's number for the thread of a goroutine that is in a system
// call, or 0.
//
//go:nosplit
//go:norace
func threadOf(g uintptr) int {
	if thread := peekWord(g + threadOffset); thread != 0 && threadIDAt != 0 {
		return int(peek32(thread + threadIDAt))
	}
	return 0
}

//go:norace
func forgetReason(g uintptr) {
	address := g + reasonOffset
	**(**uint8)(unsafe.Pointer(&address)) = 0
}

func ownG() uintptr { return uintptr(unsafe.Pointer(getg())) }

// Self returns a handle on the calling goroutine.
func Self() Goroutine {
	if parkedAt == 0 {
		return Goroutine{number: ownNumber()}
	}
	return Goroutine{ownG(), ownNumber()}
}

// findStates watches goroutines park. It leaves parkedAt 0 unless all is as expected.
func findStates() {
	if numberWord == notFound {
		return
	}
	// The status and its lock come before the number; a link and a time, between it and the reason.
	number := uintptr(numberWord) * wordSize
	statusOffset, reasonOffset = number-8, number+16+wordSize
	if peek32(ownG()+statusOffset)&^statusScanned != statusRunning {
		return
	}
	var mu sync.Mutex
	var shared, exclusive sync.RWMutex
	closed := make(chan struct{})
	mu.Lock()
	shared.RLock()
	exclusive.Lock()
	defer close(closed)
	defer mu.Unlock()
	defer shared.RUnlock()
	defer exclusive.Unlock()
	at, onChannel := watchPark(func() { <-closed })
	for _, lock := range []func(){mu.Lock, shared.Lock, exclusive.RLock} {
		here, reason := watchPark(lock)
		if here != at || reason == onChannel {
			return
		}
		mutexReasons[reason] = true
	}
	parkedAt, threadIDAt, lockCountAt = at, findThreadID(), findLockCount()
}

// watchPark returns where and why a new goroutine stops in a call that blocks, or zeros.
func watchPark(block func()) (at uintptr, reason uint8) {
	var g atomic.Uintptr
	go func() {
		g.Store(ownG())
		block()
	}()
	for range 1_000_000 { // some tenths of a second, if its thread has lost the CPU
		runtime.Gosched()
		if g := g.Load(); g != 0 && peek32(g+statusOffset) == statusWaiting && peekWord(g+threadOffset) == 0 {
			at = peekWord(g + resumeOffset)
			if f := runtime.FuncForPC(at); f != nil && f.Name() == "runtime.gopark" {
				return at, reasonOf(g)
			}
		}
	}
	return 0, 0
}

// findThreadID returns the offset of the kernel's number in the runtime's structure for a thread.
func findThreadID() uintptr {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	id, thread := ownThreadID(), peekWord(ownG()+threadOffset)
	for offset := uintptr(4); offset < 16*wordSize && id != 0; offset += 4 {
		if int(peek32(thread+offset)) == id {
			return offset
		}
	}
	return 0
}

func findLockCount() uintptr {
	const locks = 3
	var counted [128 * wordSize / 4]int
	for n := uint32(1); n <= locks; n++ {
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		for i := range counted {
			if peek32(peekWord(ownG()+threadOffset)+uintptr(4*i)) == n {
				counted[i]++
			}
		}
	}
	return uintptr(4*max(slices.Index(counted[:], locks), 0)) &^ (wordSize - 1)
}

// The runtime's source promises to keep this name and type.
//
//go:linkname writeBarrier runtime.writeBarrier
var writeBarrier struct {
	enabled atomic.Uint32
	_       uint64
}

// Collecting reports whether the garbage collector is marking. A goroutine that
// waits for it then seems parked.
func Collecting() bool { return writeBarrier.enabled.Load() != 0 }
