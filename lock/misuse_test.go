package lock_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/lock"
)

func TestMisuseIsNamed(t *testing.T) {
	ctx := t.Context()
	var none context.Context
	read, written, closed, sem := new(lock.RWMutex), new(lock.RWMutex), new(lock.Chan[int]), lock.NewSemaphore(3)
	read.RLock()
	written.SetName("index")
	written.Lock()
	closed.Close()
	require.True(t, sem.TryAcquire(1))
	latch, wg := lock.NewLatch(0), new(lock.WaitGroup)
	latch.SetName("ready")
	mistakes := map[string]func(){
		"RUnlock of unlocked RWMutex":                               new(lock.RWMutex).RUnlock,
		"Unlock of unlocked RWMutex":                                new(lock.RWMutex).Unlock,
		"Unlock of RWMutex that is locked for reading":              read.Unlock,
		`RUnlock of RWMutex "index" that is locked for writing`:     written.RUnlock,
		"Release of 2 to semaphore is more than the 1 held":         func() { sem.Release(2) },
		"NewSemaphore with the negative size -1":                    func() { lock.NewSemaphore(-1) },
		"Semaphore.Acquire with the negative weight -2":             func() { _ = sem.Acquire(ctx, -2) },
		"Semaphore.TryAcquire with the negative weight -2":          func() { sem.TryAcquire(-2) },
		"Semaphore.Release with the negative weight -2":             func() { sem.Release(-2) },
		"WaitGroup counted below zero":                              wg.Done,
		`latch "ready" counted below zero`:                          latch.CountDown,
		`SetName("set") on a latch that already reports as "ready"`: func() { latch.SetName("set") },
		"NewLatch with the negative count -1":                       func() { lock.NewLatch(-1) },
		"NewBarrier with 0 parties":                                 func() { lock.NewBarrier(0) },
		"Wait on a zero Barrier":                                    func() { _ = new(lock.Barrier).Wait(ctx) },
		"NewChan with the negative capacity -1":                     func() { lock.NewChan[int](-1) },
		"send on closed channel":                                    func() { _ = closed.Send(ctx, 1) },
		"close of closed channel":                                   closed.Close,
		"wait on a Cond whose L is nil":                             new(lock.Cond).Wait,
		"Once.Do with a nil function":                               func() { new(lock.Once).Do(nil) },
		"OnceFunc with a nil function":                              func() { lock.OnceFunc(nil) },
		"OnceValue with a nil function":                             func() { lock.OnceValue[int](nil) },
		"OnceValues with a nil function":                            func() { lock.OnceValues[int, int](nil) },
		"WaitGroup.Go with a nil function":                          func() { wg.Go(nil) },
		"Cond.WaitContext with a nil context":                       func() { _ = new(lock.Cond).WaitContext(none) },
		"Barrier.Wait with a nil context":                           func() { _ = lock.NewBarrier(1).Wait(none) },
		"Chan.All with a nil context":                               func() { closed.All(none) },
	}
	for message, mistake := range mistakes {
		assert.Contains(t, panicOf(mistake), "lock: "+message)
	}
	for name, o := range obstacles() {
		assert.Contains(t, panicOf(func() { _ = o.wait(none) }), "with a nil context", name)
	}
	require.ErrorContains(t, sem.Acquire(ctx, 4), "Acquire of 4 from semaphore of size 3 can never succeed")
	require.False(t, sem.TryAcquire(4))

	// The mistakes have changed nothing.
	require.True(t, sem.TryAcquire(2))
	require.False(t, sem.TryAcquire(1))
	require.NotPanics(t, read.RUnlock)
	require.NotPanics(t, written.Unlock)
	require.NoError(t, wg.WaitContext(doneContext()))
	require.True(t, latch.IsOpen())
	require.Zero(t, closed.Len())
}

func panicOf(f func()) (message string) {
	defer func() { message = fmt.Sprint(recover()) }()
	f()
	return ""
}
