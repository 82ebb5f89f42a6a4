package punctual

import (
	"runtime"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/spindle/spindle/internal/measure/clock"
)

func TestOnlyAnOverdueSleeperIsWokenAndOnlyOnce(t *testing.T) {
	soon, late := make(chan struct{}), make(chan struct{})
	change(func() { sleepers[soon], sleepers[late] = 10, 20 })
	assert.False(t, wakeOverdue(9))
	assert.True(t, wakeOverdue(10))
	<-soon
	assert.False(t, wakeOverdue(19))
	assert.True(t, wakeOverdue(20))
	<-late
	assert.Zero(t, earliest.overdue.Load())
}

func TestASleepLeavesNothingBehind(t *testing.T) {
	began := clock.Now()
	done := make(chan bool, 1)
	go func() { done <- Sleep(5*time.Millisecond, nil) }()
	for len(done) == 0 {
		Admit()
		runtime.Gosched()
	}
	assert.True(t, <-done)
	assert.Greater(t, clock.Now()-began, int64(4*time.Millisecond))

	stop := make(chan struct{})
	close(stop)
	assert.False(t, Sleep(maxHelped, stop))
	assert.Empty(t, sleepers)
	assert.Zero(t, earliest.overdue.Load())
}

func TestWorkersLeaveASleeperInABubbleAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		done := make(chan bool)
		go func() { done <- Sleep(time.Millisecond, nil) }()
		synctest.Wait()
		assert.Zero(t, earliest.overdue.Load())
		assert.True(t, <-done)
	})
}
