package machine

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"sync"

	"golang.org/x/sys/unix"
)

// maxCPUs is the most that Linux can be built for.
const maxCPUs = 8192

// Allowed returns the CPUs that the process may use. It asks the main thread,
// which Go never pins, because the caller's own thread may be pinned.
func Allowed() ([]int, error) {
	mask, err := maskOf(os.Getpid())
	if err != nil {
		return nil, err
	}
	return cpusIn(mask), nil
}

func maskOf(tid int) (unix.CPUSetDynamic, error) {
	mask := unix.NewCPUSet(maxCPUs)
	if err := unix.SchedGetaffinityDynamic(tid, mask); err != nil {
		return nil, fmt.Errorf("read the CPU mask: %w", err)
	}
	return mask, nil
}

func cpusIn(mask unix.CPUSetDynamic) (cpus []int) {
	for cpu, count := 0, mask.Count(); len(cpus) < count; cpu++ {
		if mask.IsSet(cpu) {
			cpus = append(cpus, cpu)
		}
	}
	return cpus
}

// A Thread is a thread that has been pinned to some CPUs.
type Thread struct {
	mask  unix.CPUSetDynamic
	usage usage

	mu sync.Mutex
	id int // 0 once it is unpinned
}

// CPUs returns those that it was pinned to.
func (t *Thread) CPUs() []int { return cpusIn(t.mask) }

// Moved reports whether somebody else, such as taskset, has changed its mask since.
func (t *Thread) Moved() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.moved()
}

func (t *Thread) moved() bool {
	if t.id == 0 {
		return false
	}
	actual, err := maskOf(t.id)
	return err == nil && !slices.Equal(actual, t.mask)
}

// Unpin gives the thread the mask that the process has now, unless it has been moved. It reports
// whether the thread is fit for other goroutines. Any goroutine may call it, more than once.
func (t *Thread) Unpin() bool {
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.id != 0 {
		t.usage.stop()
		whole, err := maskOf(os.Getpid())
		if t.moved() || err == nil && unix.SchedSetaffinityDynamic(t.id, whole) == nil {
			t.id = 0
		}
	}
	return t.id == 0
}

// Time returns the CPU time that the thread has used while pinned. Any
// goroutine may call it.
func (t *Thread) Time() CPUTime { return t.usage.read() }

// Turns returns how the thread had been scheduled while pinned, as of the last
// call of Time.
func (t *Thread) Turns() Turns {
	t.usage.mu.Lock()
	defer t.usage.mu.Unlock()
	return t.usage.turns.shown
}

// Go calls run on a new goroutine that is locked to a thread pinned to cpus. If the kernel
// refuses, run gets the reason, on an ordinary goroutine. When run has returned and the thread
// is unpinned, Go calls done. The thread ends with the goroutine if run asks for that.
func Go(cpus []int, run func(*Thread, error) (endThread bool), done func()) {
	goLocked(func() {
		defer done()
		thread, err := pin(cpus)
		if err != nil {
			runtime.UnlockOSThread()
			run(nil, err)
			return
		}
		if end := run(thread, nil); thread.Unpin() && !end {
			runtime.UnlockOSThread()
		}
	})
}

// goLocked runs f on a new goroutine that is locked to any thread but the main
// one, whose mask is the one that the process shows.
func goLocked(f func()) {
	go func() {
		runtime.LockOSThread()
		if unix.Gettid() != os.Getpid() {
			f()
			return
		}
		// While this goroutine holds the main thread, the next cannot land on it.
		defer runtime.UnlockOSThread()
		moved := make(chan struct{})
		goLocked(func() {
			close(moved)
			f()
		})
		<-moved
	}()
}

func pin(cpus []int) (*Thread, error) {
	original, err := maskOf(0)
	if err != nil {
		return nil, err
	}
	whole, err := maskOf(os.Getpid())
	if err != nil {
		return nil, err
	}
	wanted := unix.NewCPUSet(maxCPUs)
	for _, cpu := range cpus {
		if !whole.IsSet(cpu) { // the kernel would allow it
			return nil, fmt.Errorf("pin a thread to CPUs %v: the process may no longer use CPU %d", cpus, cpu)
		}
		wanted.Set(cpu)
	}
	if err := unix.SchedSetaffinityDynamic(0, wanted); err != nil {
		return nil, fmt.Errorf("pin a thread to CPUs %v: %w", cpus, err)
	}
	// Some sandboxes accept the call and do nothing.
	actual, err := maskOf(0)
	if err != nil || !slices.Equal(actual, wanted) {
		_ = unix.SchedSetaffinityDynamic(0, original) // in case it did something else
		return nil, fmt.Errorf("pin a thread to CPUs %v: the kernel ignored the request", cpus)
	}
	thread := &Thread{mask: actual, id: unix.Gettid()}
	thread.usage.start(unix.Gettid())
	return thread, nil
}

// mayPin returns why no thread can be pinned. It asks for an empty mask, which
// changes nothing: the kernel refuses that as invalid, after its checks of permission.
func mayPin() error {
	if _, err := Allowed(); err != nil {
		return err
	}
	switch err := unix.SchedSetaffinityDynamic(0, unix.NewCPUSet(maxCPUs)); {
	case errors.Is(err, unix.EINVAL):
		return nil
	case err == nil:
		return errors.New("set a CPU mask: the kernel ignored the request")
	default:
		return fmt.Errorf("set a CPU mask: %w", err)
	}
}
