package lock

import (
	"fmt"
	"sync"
	"sync/atomic"

	"github.com/spindle/spindle/internal/measure"
	"github.com/spindle/spindle/internal/wait"
)

// A reporter points to what a lock or a signal has once it has a name.
type reporter[T any] interface {
	*T
	Row() *measure.Row
}

// named holds a reporter. It is set once: by SetName, or by the first waiter.
type named[T any, P reporter[T]] struct{ atomic.Pointer[T] }

// naming lets only one of several first waiters build a reporter. Building one
// shows in the counters, as a row and an instance, so none can be thrown away.
var naming sync.Mutex

func (n *named[T, P]) bind(name string, build func(name string) *T) (first bool) {
	naming.Lock()
	defer naming.Unlock()
	if first = n.Load() == nil; first {
		n.Store(build(name))
	}
	return first
}

// setName is the SetName of every type. It reports whether it gave a name.
func (n *named[T, P]) setName(what, name string, build func(name string) *T) bool {
	if name != "" && !n.bind(name, build) {
		panic(fmt.Sprintf("lock: SetName(%q) on %s that already reports as%s; name it once, before its first use",
			name, what, n.quoted()))
	}
	return name != ""
}

// withName is the last step of every constructor.
func withName[T interface{ SetName(string) }](made T, name []string) T {
	if len(name) > 1 {
		panic(fmt.Sprintf("lock: a %T takes one name, not %q", made, name))
	}
	for _, only := range name {
		made.SetName(only)
	}
	return made
}

// orCallSite returns the reporter. If there is none, it names one after the call
// that is about to wait.
func (n *named[T, P]) orCallSite(build func(name string) *T) *T {
	if n.Load() == nil {
		n.bind(wait.CallSite(), build)
	}
	return n.Load()
}

// quoted returns a space and the quoted name for a message, or "" without a name.
func (n *named[T, P]) quoted() string {
	if r := n.Load(); r != nil {
		return fmt.Sprintf(" %q", P(r).Row().Name())
	}
	return ""
}
