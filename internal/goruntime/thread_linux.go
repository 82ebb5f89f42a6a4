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

// A statText holds a path, and then the start of that file: the state follows a number and a
// name of at most 15 bytes.
type statText [48]byte

// threadSleeps reads the thread's state from /proc, by raw calls, for the sampler's sake.
// One that is ready and has no CPU does not sleep.
//
// It is in small parts because the linker allows the sampler 800 bytes of stack, also in a
// debugger's build, whose frames are large.
//
//go:nosplit
func threadSleeps(thread int) bool {
	var text statText
	text.setPath(thread)
	fd := rawCall(unix.SYS_OPENAT, 0, unsafe.Pointer(&text), unix.O_RDONLY|unix.O_CLOEXEC)
	if fd < 0 {
		return true
	}
	n := rawCall(unix.SYS_READ, fd, unsafe.Pointer(&text), 32)
	rawCall(unix.SYS_CLOSE, fd, nil, 0)
	return text.state(n) != 'R'
}

// rawCall returns -1 for any error.
//
//go:nosplit
func rawCall(trap uintptr, first int, buffer unsafe.Pointer, last uintptr) int {
	result, _, _ := syscall.RawSyscall6(trap, uintptr(first), uintptr(buffer), last, 0, 0, 0)
	return int(result)
}

//go:nosplit
func (t *statText) setPath(thread int) {
	end := t.put(0, "/proc/self/task/")
	for unit := 10_000_000; unit > 0; unit /= 10 {
		if thread >= unit {
			t[end] = byte('0' + thread/unit%10)
			end++
		}
	}
	t.put(end, "/stat")
}

//go:nosplit
func (t *statText) put(at int, s string) (end int) {
	for i := range len(s) {
		t[at+i] = s[i]
	}
	return at + len(s)
}

// state returns the letter after the thread's name in the first n bytes, or 0.
//
//go:nosplit
func (t *statText) state(n int) byte {
	for i := n - 3; i >= 0; i-- {
		if t[i] == ')' {
			return t[i+2]
		}
	}
	return 0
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
