package wait

import (
	"path"
	"reflect"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
)

type callers [8]uintptr

var sites sync.Map // callers → string; bounded by the program's text

// CallSite returns "file.go:LINE" for the call that entered Spindle. It looks
// through package sync, whose Cond locks on its caller's behalf.
func CallSite() string {
	var pcs callers
	n := runtime.Callers(2, pcs[:])
	site, known := sites.Load(pcs)
	if !known {
		site = firstForeign(append([]uintptr(nil), pcs[:n]...))
		sites.Store(pcs, site)
	}
	text, _ := site.(string)
	return text
}

func firstForeign(pcs []uintptr) string {
	module := strings.TrimSuffix(reflect.TypeFor[Signal]().PkgPath(), "internal/wait")
	own := []string{"sync.", module + "lock.", module + "sched.", module + "sched/par.", module + "internal/wait."}
	for frames := runtime.CallersFrames(pcs); ; {
		frame, more := frames.Next()
		if !more || !slices.ContainsFunc(own, func(prefix string) bool { return strings.HasPrefix(frame.Function, prefix) }) {
			return path.Base(frame.File) + ":" + strconv.Itoa(frame.Line)
		}
	}
}
