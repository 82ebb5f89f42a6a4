// Package fiber runs functions on stacks of their own, which can be suspended
// on one thread and resumed on another, even if both threads are locked.
//
// A fiber is an [iter.Pull] coroutine, and the goroutine that resumes it is its
// carrier. Go lets a coroutine that was made on a locked thread run only there,
// and one that was made unlocked only on unlocked threads. So a locked carrier
// makes and switches fibers unlocked, in a window in which Go cannot preempt
// it, and so cannot give its thread to another goroutine:
//
//	procPin; UnlockOSThread; switch; LockOSThread; procUnpin
//
// One side of a switch opens the window and the other closes it. The rules:
//
//  1. Nothing in the window may panic, or start or wake a goroutine. A thread
//     started from there would inherit the carrier's CPU mask.
//  2. No panic or Goexit may leave a fiber, because iter.Pull would pass it to
//     the carrier in the window. Bodies recover their own panics; [Fiber.run]
//     contains a Goexit.
//  3. Code that holds a thread lock of its own, or runs in a callback from C,
//     cannot switch. [Fiber.CanSuspend] tells.
//  4. Go drops a preemption request that meets the window. [Fiber.arrive] asks
//     for it again, or tight switching would hold up the collector.
package fiber

import (
	"iter"
	"runtime"

	"github.com/spindle/spindle/internal/goruntime"
)

// A Carrier makes and resumes fibers. It belongs to one goroutine.
type Carrier struct {
	// Locked says that the goroutine holds exactly one runtime.LockOSThread,
	// which it lends to each fiber that it resumes. It needs [CanLock].
	Locked bool
}

// A Fiber is a suspended or running call of a function. Only one goroutine at
// a time may use it; the switch itself orders carrier and body.
type Fiber struct {
	next  func() (token, bool)
	stop  func()
	yield func(token) bool

	carrier    Carrier // the latest to resume it
	exited     bool
	passedLock bool
	switches   uint8
}

// A token has a shape that no other type has, so that the program's own uses of iter.Pull
// are compiled apart from this one, and [goruntime.PinHazard] finds them.
type token struct{ fiber struct{} } //nolint:unused // the field makes the shape

// New returns a fiber that calls body when it is first resumed. The body must
// not panic. [goruntime.Prepare] must have been called.
func (c Carrier) New(body func()) *Fiber {
	f := new(Fiber)
	sequence := func(yield func(token) bool) {
		f.yield = yield
		f.run(body)
	}
	c.openWindow()
	f.next, f.stop = iter.Pull(sequence)
	c.closeWindow()
	return f
}

// Resume runs a fiber until it suspends or ends, and reports whether it
// suspended. A fiber ends when its body returns or calls [runtime.Goexit].
func (c Carrier) Resume(f *Fiber) (suspended bool) {
	f.carrier = c
	c.openWindow()
	_, suspended = f.next()
	f.carrier.closeWindow()
	if !f.exited {
		return suspended
	}
	// The exit must go on in some goroutine. This one is made for it.
	absorbed := make(chan struct{})
	go func() {
		defer close(absorbed)
		f.stop()
	}()
	<-absorbed
	return false
}

func (f *Fiber) run(body func()) {
	f.arrive()
	returned := false
	defer func() {
		f.depart()
		if !returned {
			f.exited = true
			f.yield(token{})
		}
	}()
	body()
	returned = true
}

// CanSuspend reports whether the running body holds no thread lock but its
// carrier's. If it holds one, it must block instead.
func (f *Fiber) CanSuspend() bool {
	f.carrier.openWindow()
	locked := goruntime.LockedToThread()
	f.carrier.closeWindow()
	return !locked
}

// Suspend makes Resume return, and itself returns at the next Resume. The body
// calls it where CanSuspend is true, or where any thread lock that it holds was
// left behind by mistake: such a lock is dropped.
func (f *Fiber) Suspend() {
	f.depart()
	f.yield(token{})
	f.arrive()
}

// PassThreadLock is called by a body that is about to return with a thread lock of its own.
// Go would end the thread of such a goroutine, and allows no coroutine to be one. So the
// carrier is left locked to the thread instead, and must end.
func (f *Fiber) PassThreadLock() { f.carrier.Locked, f.passedLock = CanLock, true }

// PassedThreadLock reports whether the body has called PassThreadLock.
func (f *Fiber) PassedThreadLock() bool { return f.passedLock }

func (f *Fiber) depart() {
	f.carrier.openWindow()
	for goruntime.LockedToThread() {
		runtime.UnlockOSThread()
	}
}

func (f *Fiber) arrive() {
	f.carrier.closeWindow()
	if f.switches++; f.carrier.Locked && f.switches%16 == 0 {
		allowPreemption()
	}
}

func (c Carrier) openWindow() {
	if c.Locked {
		procPin()
		runtime.UnlockOSThread()
	}
}

func (c Carrier) closeWindow() {
	if c.Locked {
		runtime.LockOSThread()
		procUnpin()
	}
}

// allowPreemption allocates, because the allocator renews a pending preemption
// request on its way out. runtime.Gosched would put the thread to sleep.
//
//go:noinline
func allowPreemption() *byte { return new(byte) }
