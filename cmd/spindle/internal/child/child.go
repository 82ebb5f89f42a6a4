// Package child runs a program so that nothing it starts outlives it.
//
// On Unix the program gets a process group of its own. On Linux, descendants
// that leave the group are caught too. On Windows it gets a job object.
package child

import (
	"context"
	"errors"
	"os/exec"
	"runtime"
	"time"
)

const (
	// grace is how long a program has to end once asked. sched.Main takes up to 2 s.
	grace = 3 * time.Second

	// drain is how long to wait for output that a descendant keeps open.
	drain = time.Second
)

// Run runs cmd, and then kills what is left of its descendants. When ctx is
// done, it asks them all to end, insists after three seconds or when hurry is
// closed, and returns the context's cause.
//
// The process must start no other child during the call.
func Run(ctx context.Context, cmd *exec.Cmd, hurry <-chan struct{}) error {
	_, err := Timed(ctx, cmd, hurry)
	return err
}

// Timed is [Run], and also returns for how long the program ran, if it ended by itself.
func Timed(ctx context.Context, cmd *exec.Cmd, hurry <-chan struct{}) (time.Duration, error) {
	if ctx.Err() != nil {
		return 0, context.Cause(ctx)
	}
	// Linux sends the signal for a parent's death when the thread that forked ends.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()

	cmd.WaitDelay = drain
	processTree, err := start(cmd)
	if err != nil {
		return 0, err
	}
	began := time.Now()
	defer processTree.bury()
	ended := make(chan struct{}) // closed once err is set
	go func() {
		defer close(ended)
		err = cmd.Wait()
	}()

	select {
	case <-ended:
		if errors.Is(err, exec.ErrWaitDelay) {
			return time.Since(began) - drain, nil
		}
		return time.Since(began), err
	case <-ctx.Done():
	}
	processTree.interrupt()
	select {
	case <-ended:
		return 0, context.Cause(ctx)
	case <-hurry:
	case <-time.After(grace):
	}
	processTree.kill()
	<-ended
	return 0, context.Cause(ctx)
}
