package wait_test

import (
	"context"
	"fmt"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/internal/wait"
)

func TestMain(m *testing.M) { testenv.RunWithoutLeaks(m) }

// A recordingTask has the one wake-up of a real task, which any Park can take.
type recordingTask struct {
	wait.Task
	parked, unparked chan struct{}
}

func (recordingTask) Note() *wait.Note { return new(wait.Note) }

func newTask() recordingTask {
	return recordingTask{parked: make(chan struct{}, 1), unparked: make(chan struct{}, 1)}
}

func (t recordingTask) Park(wait.Lock) { t.parked <- struct{}{}; <-t.unparked }
func (t recordingTask) Unpark()        { t.unparked <- struct{}{} }

func TestAnEarlyWakeStaysWithItsWaiter(t *testing.T) {
	task := newTask()
	w := wait.NewWaiter[struct{}](task)
	w.Wake()
	require.Empty(t, task.unparked, "another wait of the task would take it")
	w.Park(nil)
	require.Empty(t, task.parked)
}

func TestALateWithdrawalEndsTheNextPark(t *testing.T) {
	task := newTask()
	w := wait.NewWaiter[struct{}](task)
	ctx, cancel := context.WithCancel(t.Context())
	asked, answer := make(chan struct{}), make(chan bool)
	var other sync.WaitGroup
	other.Go(func() {
		<-task.parked
		cancel()
		<-asked
		w.Wake()
		<-task.parked
		answer <- true
	})
	require.True(t, w.ParkContext(ctx, nil, func() bool { close(asked); return <-answer }))
	require.False(t, w.ParkContext(ctx, nil, func() bool { return false }))
	other.Wait()
}

func TestARoomWakesTheDismissedOnUnlock(t *testing.T) {
	var room wait.Room[int]
	var waiters []*wait.Waiter[int]
	room.Lock()
	for i := range 4 {
		waiters = append(waiters, room.Enter(nil, i))
	}
	require.True(t, room.Withdraw(waiters[1]))
	require.Equal(t, []int{0, 2}, []int{room.Dismiss().Value, room.Dismiss().Value})
	require.False(t, room.Withdraw(waiters[0]), "it is too late")
	require.Equal(t, 1, room.Len())
	room.Unlock()

	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	waiters[0].Park(nil)
	waiters[2].Park(nil)
	require.False(t, waiters[3].ParkContext(ctx, nil, func() bool { return true }))
}

func TestCallSiteLooksThroughAnyDepthOfOwnFrames(t *testing.T) {
	call := wait.CallSite
	for range 10 {
		call = sync.OnceValue(call)
	}
	_, _, line, _ := runtime.Caller(0)
	require.Equal(t, fmt.Sprint("wait_test.go:", line+1), call())
}
