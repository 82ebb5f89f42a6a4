//go:build (amd64 || arm64 || 386) && !purego

package goruntime

import (
	"context"
	"math/bits"
	"runtime"
	"runtime/pprof"
	"sync"
	"unsafe"
)

// gWords is how much of g is searched. In Go 1.26 the structure has 57 words of 64
// bits or 72 of 32, and it has only ever grown.
const gWords = 52 + 14*(64-bits.UintSize)/32

const notFound = -1

// The layout of g is private to each Go release, so fields are found by
// watching them change. Prepare writes these, once.
var (
	prepared   sync.Once
	lockedWord = notFound
	labelsWord = notFound
)

func getg() *[gWords]uintptr

// Current returns the ID of the calling goroutine.
func Current() ID { return ID(uintptr(unsafe.Pointer(getg()))) }

// Prepare finds the fields that LockedToThread, Snapshot and Self read. It
// must have returned before they are called.
func Prepare() {
	prepared.Do(func() {
		done := make(chan struct{})
		go func() { // a new goroutine is not locked
			defer close(done)
			labelled := pprof.WithLabels(context.Background(), pprof.Labels("probe", "probe"))
			lockedWord = findWord(runtime.LockOSThread, runtime.UnlockOSThread)
			labelsWord = findWord(func() { pprof.SetGoroutineLabels(labelled) }, func() { setLabels(nil) })
			numberWord = findNumber()
			findStates()
		}()
		<-done
	})
}

// findWord returns the index of the only word of g that is non-zero after each
// set and zero after each unset.
func findWord(set, unset func()) int {
	var ruledOut [gWords]bool
	g := getg()
	for range 4 {
		set()
		for i := range gWords {
			ruledOut[i] = ruledOut[i] || g[i] == 0
		}
		unset()
		for i := range gWords {
			ruledOut[i] = ruledOut[i] || g[i] != 0
		}
	}
	found := notFound
	for i, out := range ruledOut {
		if out {
			continue
		}
		if found != notFound {
			return notFound
		}
		found = i
	}
	return found
}

// LockedToThread reports whether the caller is inside runtime.LockOSThread or
// a callback from C.
func LockedToThread() bool {
	if lockedWord == notFound {
		return lockedByTrace()
	}
	return getg()[lockedWord] != 0
}

// ReadsLabels says whether CurrentLabels works.
const ReadsLabels = true

// Labels are a goroutine's profiler labels.
type Labels struct{ set unsafe.Pointer }

// The runtime's source promises to keep these two names and signatures.

//go:linkname getLabels runtime/pprof.runtime_getProfLabel
func getLabels() unsafe.Pointer

//go:linkname setLabels runtime/pprof.runtime_setProfLabel
func setLabels(unsafe.Pointer)

// CurrentLabels returns the caller's labels, which a new goroutine would inherit.
func CurrentLabels() Labels { return Labels{getLabels()} }

// Set gives the caller the labels. A build that cannot read labels takes those of ctx.
func (l Labels) Set(context.Context) { setLabels(l.set) }

// A Snapshot tells cheaply whether a goroutine's labels and thread lock are as they were.
// Only that goroutine may use it.
type Snapshot struct {
	labels, lock       *uintptr
	hadLabels, hadLock uintptr
}

// constant stands in for a field that cannot be read.
var constant uintptr

// TakeSnapshot returns one of the caller.
func TakeSnapshot() Snapshot {
	s := Snapshot{labels: &constant, lock: &constant}
	if labelsWord != notFound && lockedWord != notFound {
		s.labels = &getg()[labelsWord]
		s.hadLabels = *s.labels
		s.Moved()
	}
	return s
}

// Moved is called when the goroutine has gone on on another thread, with the same locks of its own.
//
//go:nocheckptr
//go:norace
func (s *Snapshot) Moved() {
	if s.labels == &constant {
		return
	}
	if s.lock = &getg()[lockedWord]; *s.lock != 0 && lockCountAt != 0 { // a further lock shows only in the thread
		s.lock = (*uintptr)(unsafe.Add(*(*unsafe.Pointer)(unsafe.Pointer(s.lock)), lockCountAt))
	}
	s.hadLock = *s.lock
}

// SameLabels reports whether the labels are as they were.
func (s *Snapshot) SameLabels() bool { return *s.labels == s.hadLabels }

// Same reports whether the labels and the lock are as they were.
//
//go:norace
func (s *Snapshot) Same() bool { return (*s.labels^s.hadLabels)|(*s.lock^s.hadLock) == 0 }
