package machine

import (
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"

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

// A Thread is a thread that is pinned to some CPUs.
type Thread struct {
	cpus     []int
	original unix.CPUSetDynamic
	usage    usage
}

// CPUs returns the thread's mask, as read back from the kernel.
func (t *Thread) CPUs() []int { return t.cpus }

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

// Go calls run on a new goroutine that is locked to a thread pinned to cpus. If
// the kernel refuses, run gets the reason, on an ordinary goroutine. When run
// has returned and the thread is as it was before, Go calls done.
func Go(cpus []int, run func(*Thread, error), done func()) {
	goLocked(func() {
		defer done()
		thread, err := pin(cpus)
		if err != nil {
			runtime.UnlockOSThread()
			run(nil, err)
			return
		}
		run(thread, nil)
		thread.usage.stop()
		// A thread that keeps its mask stays locked, so Go ends it with the goroutine.
		if unix.SchedSetaffinityDynamic(0, thread.original) == nil {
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
	wanted := unix.NewCPUSet(maxCPUs)
	for _, cpu := range cpus {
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
	thread := &Thread{cpus: cpusIn(actual), original: original}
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
