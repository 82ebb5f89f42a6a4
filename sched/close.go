package sched

import (
	"context"
	"errors"
	"fmt"

	"github.com/spindle/spindle/internal/wait"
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
	rt.refuseWork()
	if err := rt.background.ended.Wait(ctx, wait.Current()); err != nil {
		err = fmt.Errorf("sched: tasks were still running when the time to close ran out: %w", err)
		rt.background.cancel(err)
		go func() {
			rt.finishClosing()
			_ = rt.report() // it has said so on standard error
		}()
		return err
	}
	return rt.Close()
}

func (rt *Runtime) checkClose() error {
	rt.mustExist()
	switch {
	case rt != rt.head:
		return errClosePool
	case rt.calledFromInside():
		return errCloseInside
	}
	return nil
}

// shutDown closes the runtime. Its first caller gets the background's failure.
func (rt *Runtime) shutDown() error {
	rt.refuseWork()
	rt.finishClosing()
	if rt.failureTaken.Swap(true) {
		return nil
	}
	for _, pool := range rt.members {
		if err := pool.background.err; err != nil {
			return err
		}
	}
	return nil
}

func (rt *Runtime) refuseWork() {
	if !rt.closing.Swap(true) {
		close(rt.refusing)
		rt.background.release(1)
	}
}

func (rt *Runtime) finishClosing() {
	rt.background.ended.Await()
	if rt.stopped.Swap(true) {
		rt.closed.Await()
		return
	}
	for _, pool := range rt.members {
		pool.stopped.Store(true)
		if pool.span != nil {
			pool.span.Close() // ending the workers is no part of the program
		}
		pool.spares.stop()
		pool.idle.Notify()
	}
	for _, pool := range rt.members {
		pool.threads.Wait()
		pool.stuck.tend()
	}
	rt.config.placing.end()
	rt.entry.Close()
	defaultRuntime.CompareAndSwap(rt, nil)
	rt.closed.Set()
}

// followClosing lets [Runtime.CloseContext] cancel the scope, until stop is called.
func (s *scope) followClosing() (stop func() bool) {
	closing := s.rt.background.ctx
	return context.AfterFunc(closing, func() { s.cancel(context.Cause(closing)) })
}
