//go:build !(linux && amd64) || purego

package clock

func cycles() uint64 { return uint64(monotonic()) }

func kernelUsesCycles() bool { return false }
