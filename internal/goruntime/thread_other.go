//go:build !linux

package goruntime

func ownThreadID() int { return 0 }

func threadSleeps(int) bool { return true }

// AllAsleep reports whether no other goroutine is ready. Here it cannot see timers or the network.
func AllAsleep() bool { return Computing() <= 0 }
