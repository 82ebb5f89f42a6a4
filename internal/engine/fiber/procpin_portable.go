//go:build purego

package fiber

// CanLock says whether this build can switch fibers on a locked thread.
const CanLock = false

func procPin() { panic("fiber: a purego build cannot switch on a locked thread") }

func procUnpin() {}
