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

// Prepare finds the fields that LockedToThread, OwnLabels and Watch read. It
// must have returned before they are called.
func Prepare() {
	prepared.Do(func() {
		done := make(chan struct{})
		go func() { // a new goroutine is not locked
			defer close(done)
			labelled := pprof.WithLabels(context.Background(), pprof.Labels("probe", "probe"))
			lockedWord = findWord(runtime.LockOSThread, runtime.UnlockOSThread)
			labelsWord = findWord(func() { pprof.SetGoroutineLabels(labelled) }, clearLabels)
			statusHalf = findStatus()
			numberWord = findNumber()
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

// OwnLabels returns the calling goroutine's labels.
func OwnLabels() Labels {
	if labelsWord == notFound {
		return Labels{&unknownLabels}
	}
	return Labels{&getg()[labelsWord]}
}
