package goruntime

import (
	"os"
	"runtime"
	"strconv"
	"strings"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"
)

func ownThreadID() int { return syscall.Gettid() }

// threadSleeps reads the thread's state from /proc, by raw calls, for the sampler's sake.
// One that is ready and has no CPU does not sleep.
//
//go:nosplit
func threadSleeps(thread int) bool {
	const folder, file = "/proc/self/task/", "/stat"
	var text [64]byte // the state follows a number and a name of at most 15 bytes
	end := 0
	for ; end < len(folder); end++ {
		text[end] = folder[end]
	}
	for unit := 10_000_000; unit > 0; unit /= 10 {
		if thread >= unit {
			text[end&63] = byte('0' + thread/unit%10)
			end++
		}
	}
	for i := range len(file) {
		text[(end+i)&63] = file[i]
	}
	fd, _, err := syscall.RawSyscall6(unix.SYS_OPENAT, 0, uintptr(unsafe.Pointer(&text)), unix.O_RDONLY|unix.O_CLOEXEC, 0, 0, 0)
	if err != 0 {
		return true
	}
	n, _, err := syscall.RawSyscall6(unix.SYS_READ, fd, uintptr(unsafe.Pointer(&text)), 32, 0, 0, 0)
	_, _, _ = syscall.RawSyscall6(unix.SYS_CLOSE, fd, 0, 0, 0, 0, 0)
	for i := int(n&63) - 3; i >= 0 && err == 0; i-- {
		if text[i&63] == ')' {
			return text[(i+2)&63] != 'R'
		}
	}
	return true
}

// AllAsleep reports whether nothing but a signal could make another goroutine run: none is
// ready or in a system call, and no thread waits for a timer or the network. It takes a moment.
func AllAsleep() bool {
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	// During a real sleep Go hands this processor's timers to another thread.
	sleepInKernel(30 * time.Millisecond)
	folder, err := os.Open("/proc/self/task")
	if err != nil {
		return Computing() <= 0
	}
	defer folder.Close()
	threads, _ := folder.Readdirnames(-1) // in order of creation
	for i, thread := range threads {
		const sysmon = 1 // Go's own monitor, which these very calls wake
		if i != sysmon && thread != strconv.Itoa(ownThreadID()) && !threadIdles(thread) {
			return false
		}
	}
	return Computing() <= 0
}

// futexTime64 is the number of the call that Go prefers to futex on 32-bit CPUs.
const futexTime64 = "422"

// threadIdles allows for one that is on its way to sleep, as the sampler often is.
func threadIdles(id string) bool {
	for range 20 {
		call, err := os.ReadFile("/proc/self/task/" + id + "/syscall")
		if number, _, _ := strings.Cut(strings.TrimSpace(string(call)), " "); number != "running" {
			return err != nil || number == strconv.Itoa(unix.SYS_FUTEX) || number == futexTime64
		}
		sleepInKernel(time.Millisecond)
	}
	return false
}

func sleepInKernel(d time.Duration) {
	pause := syscall.NsecToTimespec(int64(d))
	_ = syscall.Nanosleep(&pause, nil) // a signal may shorten it
}
