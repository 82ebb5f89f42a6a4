//go:build (amd64 || arm64) && !race && !msan && !asan && !purego

package goruntime

import (
	"sync/atomic"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

// A sampler that needed a processor would get one just when a worker blocks, and so would
// see little else. This one stays in what Go takes for a system call. The runtime's
// source promises to keep these two names and signatures.

//go:linkname entersyscallblock runtime.entersyscallblock
func entersyscallblock()

//go:linkname exitsyscall runtime.exitsyscall
func exitsyscall()

const (
	futexWait = 128 // private to the process
	futexWake = 129
)

// shortestSlice lets a thread preempt others when it wakes, from Linux 6.12 on. A sampler
// that waits for a CPU gets one when a task blocks, and so sees too many blocks.
const shortestSlice = uint64(100 * time.Microsecond)

// setSlice returns the calling thread's slice before. If the kernel refuses, nothing changes.
//
//go:nosplit
//go:noinline
func setSlice(nanos uint64) (before uint64) {
	var attr unix.SchedAttr
	if rawCall(unix.SYS_SCHED_GETATTR, 0, unsafe.Pointer(&attr), unix.SizeofSchedAttr) < 0 {
		return 0
	}
	before, attr.Runtime = attr.Runtime, nanos
	rawCall(unix.SYS_SCHED_SETATTR, 0, unsafe.Pointer(&attr), 0)
	return before
}

//go:noinline
func (s *sampler) run() {
	entersyscallblock() // the goroutine now stays on its thread
	usual := setSlice(shortestSlice)
	s.loop()
	setSlice(usual)
	exitsyscall()
}

//go:nosplit
//go:noinline
func (s *sampler) loop() {
	for before := kernelTime(); atomic.LoadUint32(&s.stopped) == 0; {
		s.sleep()
		now := kernelTime()
		s.look(now - before)
		s.pace(kernelTime() - now)
		before = now
	}
}

//go:nosplit
func (s *sampler) sleep() {
	pause := syscall.Timespec{Nsec: s.nextPause()}
	_, _, _ = syscall.RawSyscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&s.stopped)), futexWait, 0, uintptr(unsafe.Pointer(&pause)), 0, 0)
}

// pace keeps looks to a fiftieth of a CPU, however dear they are.
//
//go:nosplit
func (s *sampler) pace(lookTook int64) { s.pause = max(s.pause, min(50*lookTook, mostPause)) }

//go:nosplit
func kernelTime() int64 {
	var t syscall.Timespec
	rawCall(unix.SYS_CLOCK_GETTIME, unix.CLOCK_MONOTONIC, unsafe.Pointer(&t), 0)
	return t.Sec*1e9 + t.Nsec
}

// HideSampler has nothing to do here, where the sampler sets no timer.
func HideSampler() (show func()) { return func() {} }

func (s *sampler) interrupt() {
	_, _, _ = syscall.RawSyscall6(unix.SYS_FUTEX, uintptr(unsafe.Pointer(&s.stopped)), futexWake, 1, 0, 0, 0)
}
