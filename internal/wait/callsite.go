package wait

import (
	"path"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/spindle/spindle/internal/goruntime"
)

// A site is a place that makes a call.
type site struct {
	text    string
	foreign bool // not in Spindle, package sync or package runtime
}

var sites sync.Map // program counter → site; bounded by the program's text

// CallSite returns "file.go:LINE" for the call that entered Spindle. It looks
// through package sync, whose Cond locks on its caller's behalf, and package
// runtime, which makes some deferred calls.
func CallSite() string {
	var pcs [8]uintptr // a few at a time, for each frame has its price
	var last site
	for skip := 2; ; skip += len(pcs) {
		n := runtime.Callers(skip, pcs[:])
		for _, pc := range pcs[:n] {
			if last = siteOf(pc); last.foreign {
				return last.text
			}
		}
		if n < len(pcs) {
			return last.text
		}
	}
}

func siteOf(pc uintptr) site {
	entry, _ := sites.Load(pc)
	s, known := entry.(site)
	if !known {
		frame, _ := runtime.CallersFrames([]uintptr{pc}).Next()
		s = site{path.Base(frame.File) + ":" + strconv.Itoa(frame.Line), isForeign(frame.File)}
		sites.Store(pc, s)
	}
	return s
}

// isForeign goes by the file, because a closure takes the name of the package
// into which its function is inlined.
func isForeign(file string) bool {
	module := strings.TrimSuffix(goruntime.FolderOf(Current), "internal/wait")
	own := []string{goruntime.FolderOf(sync.NewCond), goruntime.FolderOf(runtime.Callers), module + "lock", module + "sched", module + "sched/par", module + "sched/cluster/rma", module + "internal/wait"}
	return !slices.Contains(own, path.Dir(file)) || strings.HasSuffix(file, "_test.go")
}
