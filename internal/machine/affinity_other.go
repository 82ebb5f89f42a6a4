//go:build !linux

package machine

import (
	"errors"
	"runtime"
)

var errUnsupported = errors.New("threads cannot be pinned on " + runtime.GOOS)

// Allowed returns the CPUs that the process may use.
func Allowed() ([]int, error) { return nil, errUnsupported }

// A Thread is a pinned thread. There are none on this system.
type Thread struct{}

// Go calls run on a new goroutine, with the reason why it is not pinned.
func Go(_ []int, run func(*Thread, error) (endThread bool), done func()) {
	go func() {
		defer done()
		run(nil, errUnsupported)
	}()
}

// CPUs returns the thread's mask.
func (*Thread) CPUs() []int { return nil }

// Time returns the CPU time that the thread has used while pinned.
func (*Thread) Time() CPUTime { return CPUTime{} }

// Turns returns how the thread has been scheduled while pinned.
func (*Thread) Turns() Turns { return Turns{Missing: errUnsupported} }

func mayPin() error { return errUnsupported }

// Moved is never called, for no thread is pinned.
func (*Thread) Moved() bool { return false }

// Unpin is never called, for no thread is pinned.
func (*Thread) Unpin() bool { return true }
