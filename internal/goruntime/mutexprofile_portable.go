//go:build purego || go1.27

package goruntime

// MutexProfiled says whether this build can add to Go's mutex profile.
const MutexProfiled = false

// ProfileContention does nothing in this build.
func ProfileContention(int64) {}
