package sched

import (
	"context"
	"errors"
)

// Close waits for every task and Run that the runtime has accepted, and for the
// tasks that they go on to spawn. Then it ends the workers, gives their threads
// back unpinned, and prints the counters if they were asked for.
//
// It returns the first failure of a task outside any Run, unless an [OnFailure]
// handler took it, and an error if the counters could not be written.
// A second Close waits for the first, and returns nil. Called from one of the
// runtime's own tasks, or on a named pool, Close does nothing and returns an error.
// The pools drain together, so their tasks may give each other work to the end.
func (rt *Runtime) Close() error {
	if err := rt.checkClose(); err != nil {
		return err
	}
	return errors.Join(rt.shutDown(), rt.report())
}

// CloseContext is Close with a deadline. If ctx is done before the tasks are, it
// cancels the context of every Run and of the tasks outside any, and returns an
// error that wraps the cause. No task is stopped by force: the runtime goes on
// closing, and a later Close waits for that.
func (rt *Runtime) CloseContext(ctx context.Context) error {
	if ctx == nil {
		return errNilContext("CloseContext")
	}
	if err := rt.checkClose(); err != nil {
		return err
	}
	if err := rt.engine.Drain(ctx); err != nil {
		go func() {
			rt.stop()
			_ = rt.report() // it has said so on standard error
		}()
		return err
	}
	return rt.Close()
}

func (rt *Runtime) checkClose() error {
	rt.mustExist()
	switch {
	case rt != rt.pools[0]:
		return errClosePool
	case rt.engine.CalledFromInside():
		return errCloseInside
	}
	return nil
}

// shutDown closes the runtime. Its first caller gets the first failure of a task outside any Run.
func (rt *Runtime) shutDown() error {
	rt.stop()
	if rt.failureTaken.Swap(true) {
		return nil
	}
	return rt.engine.Failure()
}

func (rt *Runtime) stop() {
	rt.engine.Close()
	rt.released.Do(rt.config.placing.end)
	defaultRuntime.CompareAndSwap(rt, nil)
}
