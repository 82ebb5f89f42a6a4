package testenv

import (
	"os"
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
	"testing"
)

// emulator is the program that runs this binary, if it was built for another CPU.
func emulator() string { return os.Getenv("TESTENV_EMULATOR") }

// Emulated reports whether an emulator runs the tests. It has threads of its own,
// and refuses some system calls.
func Emulated() bool { return emulator() != "" }

// Race reports whether this build has the race detector.
func Race() bool { return builtWith("-race", "true") }

// portable reports whether this build learns who is calling from a stack trace.
func portable() bool {
	return !slices.Contains([]string{"amd64", "arm64", "386"}, runtime.GOARCH) || builtWith("-tags", "purego")
}

func builtWith(key, value string) bool {
	info, ok := debug.ReadBuildInfo()
	return ok && slices.ContainsFunc(info.Settings, func(s debug.BuildSetting) bool {
		return s.Key == key && slices.Contains(strings.Split(s.Value, ","), value)
	})
}

// Slow reports whether a task costs many times the usual: under the race detector or
// an emulator, with the portable fallbacks, or where 64-bit atomics are calls.
func Slow() bool { return Race() || Emulated() || portable() || runtime.GOARCH == "386" }

// Scaled returns n, or a tenth of it in a slow build.
func Scaled(n int) int {
	if Slow() {
		return n / 10
	}
	return n
}

// Tasks is Scaled for a number of tiny tasks or forks. The portable fallbacks make
// those a thousand times as dear, and get a hundredth.
func Tasks(n int) int {
	if portable() {
		return n / 100
	}
	return Scaled(n)
}

// SkipEmulated skips a test that is slow under an emulator, where a child is slow
// to start, and whose subject is the same on every CPU.
func SkipEmulated(t testing.TB) {
	t.Helper()
	if Emulated() {
		t.Skip("nothing here depends on the CPU, and the other builds run it")
	}
}
