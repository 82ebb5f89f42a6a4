package lock

import (
	"path"
	"reflect"
	"runtime"
	"strconv"
	"strings"
)

// callSite returns "file.go:LINE" for the call that entered this package. It
// looks through package sync, whose Cond locks on its caller's behalf.
func callSite() string {
	own := reflect.TypeFor[Mutex]().PkgPath() + "."
	var pcs [8]uintptr
	frames := runtime.CallersFrames(pcs[:runtime.Callers(2, pcs[:])])
	for {
		frame, more := frames.Next()
		if !more || !strings.HasPrefix(frame.Function, own) && !strings.HasPrefix(frame.Function, "sync.") {
			return path.Base(frame.File) + ":" + strconv.Itoa(frame.Line)
		}
	}
}
