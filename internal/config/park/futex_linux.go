//go:build !purego

package park

import (
	"fmt"
	"sync/atomic"
	"syscall"
	"unsafe"

	"github.com/spindle/spindle/internal/config/parts"
	"github.com/spindle/spindle/internal/engine/sleep"
)

// FUTEX_WAIT and FUTEX_WAKE, with FUTEX_PRIVATE_FLAG.
const (
	opWait = 0 | 128
	opWake = 1 | 128
)

// A futex sleeps in the kernel, on the worker's own thread. So a waker wakes that
// thread itself, where Go would wake another to pass it a P.
type futex struct {
	token atomic.Uint32 // the waker sets it, and the sleeper takes it
}

func newFutex() sleep.Sleeper { return new(futex) }

func (f *futex) Wait() {
	for !f.token.CompareAndSwap(1, 0) {
		f.block() // which may end early, for a signal
	}
}

func (f *futex) Wake() {
	f.token.Store(1)
	_ = f.wake() // the probe has seen it work
}

func (f *futex) wake() syscall.Errno {
	_, _, errno := syscall.RawSyscall6(syscall.SYS_FUTEX, uintptr(unsafe.Pointer(f)), opWake, 1, 0, 0, 0)
	return errno
}

// block gives up the P at once. An ordinary system call would keep it until Go's monitor
// came by, and with it any goroutine that the worker has just made ready. The stack
// must not grow meanwhile.
//
//go:nosplit
//go:norace
//go:nocheckptr
func (f *futex) block() {
	entersyscallblock()
	_, _, _ = syscall.RawSyscall6(syscall.SYS_FUTEX, uintptr(unsafe.Pointer(f)), opWait, 0, 0, 0, 0)
	exitsyscall()
}

func probeFutex(parts.Values) error {
	if errno := new(futex).wake(); errno != 0 {
		return fmt.Errorf("the kernel refuses the call: %w", errno)
	}
	return nil
}

// The runtime's source promises to keep these two names and signatures.

//go:linkname entersyscallblock runtime.entersyscallblock
func entersyscallblock()

//go:linkname exitsyscall runtime.exitsyscall
func exitsyscall()
