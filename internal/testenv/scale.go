package testenv

import (
	"runtime"
	"runtime/debug"
	"slices"
	"strings"
)

// Slow reports whether this build has the race detector or the portable
// fallbacks, with which a task costs microseconds.
func Slow() bool {
	info, _ := debug.ReadBuildInfo()
	return runtime.GOARCH != "amd64" && runtime.GOARCH != "arm64" ||
		info != nil && slices.ContainsFunc(info.Settings, func(s debug.BuildSetting) bool {
			return s.Key == "-race" && s.Value == "true" || s.Key == "-tags" && strings.Contains(s.Value, "purego")
		})
}

// Scaled returns n, or a tenth of it in a slow build.
func Scaled(n int) int {
	if Slow() {
		return n / 10
	}
	return n
}
