package lock

import (
	"context"
	"fmt"
)

// A WaitGroup counts unfinished work, and can stand in for a [sync.WaitGroup].
// The zero value counts none, and a WaitGroup must not be copied after first use.
//
// Each Done happens before the return of any wait that it ends. The group can be
// used again as soon as its count is zero. It reports under /waits.
type WaitGroup struct{ open countdown }

// NewWaitGroup returns a group that counts none.
func NewWaitGroup(name ...string) *WaitGroup { return withName(new(WaitGroup), name) }

// SetName names the group, by the rules of [Event.SetName].
func (wg *WaitGroup) SetName(name string) { wg.open.room.name.set("a WaitGroup", name) }

// Add changes the count by delta, and lets the waiters go if that makes it zero.
// It panics, and changes nothing, if the count would be negative.
func (wg *WaitGroup) Add(delta int) {
	if wg.open.add(int64(delta)) {
		return
	}
	name := wg.open.room.name.quoted()
	if delta > 0 {
		panic(fmt.Sprintf("lock: Add(%d) overflows the count of WaitGroup%s", delta, name))
	}
	panic("lock: WaitGroup" + name + " counted below zero; more is done than was added")
}

// Done is Add(-1).
func (wg *WaitGroup) Done() { wg.Add(-1) }

// Go runs f on a new goroutine, not as a task, and counts it until it returns or
// calls [runtime.Goexit]. A panic in f ends the process, with no waiter let go.
func (wg *WaitGroup) Go(f func()) {
	needFunction(f != nil, "WaitGroup.Go")
	wg.Add(1)
	go wg.runCounted(f)
}

func (wg *WaitGroup) runCounted(f func()) {
	defer func() {
		// A waiter that went on could exit the process before the panic is printed.
		if failure := recover(); failure != nil {
			panic(failure)
		}
		wg.Done()
	}()
	f()
}

// Wait waits until the count is zero.
func (wg *WaitGroup) Wait() { _ = wg.open.wait(context.Background()) } // that context is never done

// WaitContext returns nil once the count is zero, even if ctx is done as well.
// If ctx is done first, it returns [context.Cause], and the work goes on.
func (wg *WaitGroup) WaitContext(ctx context.Context) error {
	needContext(ctx, "WaitGroup.WaitContext")
	return wg.open.wait(ctx)
}
