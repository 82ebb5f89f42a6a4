package wait

import (
	"path"
	"reflect"
	"regexp"
	"runtime"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// An Origin says whose a function is.
type Origin uint8

// The origins.
const (
	User     Origin = iota // the program's, or a library's
	Spindle                // but not its tests, examples or commands
	Standard               // Go's
)

// OriginOf tells by its package whose a function is. It takes the name that
// [runtime.Frame] and stack traces give.
func OriginOf(function string) Origin {
	pkg, symbol := splitName(function)
	inModule, ours := strings.CutPrefix(pkg, strings.TrimSuffix(reflect.TypeFor[Origin]().PkgPath(), "internal/wait"))
	top, _, _ := strings.Cut(inModule, "/")
	switch {
	case ours && slices.Contains([]string{"lock", "sched", "counters", "internal"}, top) && !strings.HasSuffix(pkg, "_test"),
		inlinedLiteral().MatchString(symbol):
		return Spindle
	case isStandard(pkg):
		return Standard
	}
	return User
}

// inlinedLiteral matches the function literals of sched's fast paths, and of the
// run-once functions of lock and sync. Go 1.26 names such a literal after the function
// into which it is inlined, and so after the user's package.
var inlinedLiteral = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(`\.((Apply|Fork|OnceValue)\w*\[\.\.\.\]|OnceFunc)\.(func)?\d+(\.\d+)?$`)
})

func splitName(function string) (pkg, symbol string) {
	folder := strings.LastIndexByte(function, '/') + 1
	name, symbol, found := strings.Cut(function[folder:], ".")
	if !found { // such as "panic"
		return "runtime", function
	}
	return function[:folder] + name, symbol
}

// isStandard goes by the go command's rule that only Go's own paths begin without a
// dot, which a module that is never downloaded may break.
func isStandard(pkg string) bool {
	if first, _, _ := strings.Cut(pkg, "/"); strings.Contains(first, ".") || pkg == "main" {
		return false
	}
	pkg = strings.TrimSuffix(pkg, "_test") + "/"
	return !slices.ContainsFunc(modules(), func(m *debug.Module) bool { return strings.HasPrefix(pkg, m.Path+"/") })
}

var modules = sync.OnceValue(func() []*debug.Module {
	if build, known := debug.ReadBuildInfo(); known {
		return append(build.Deps, &build.Main)
	}
	return nil
})

// A site is a place that makes a call.
type site struct {
	line   string // "file.go:LINE"
	origin Origin
}

var sites sync.Map // program counter → site; bounded by the program's text

// CallSite returns "file.go:LINE" for the user's call that led here. It looks
// through Go's own packages, since sync.Cond locks on its caller's behalf and the
// runtime makes some deferred calls. On a stack with no frame of the user's, it
// returns the outermost of Spindle's.
func CallSite() (line string) {
	var pcs [8]uintptr // a few at a time, for each frame has its price
	for skip := 2; ; skip += len(pcs) {
		n := runtime.Callers(skip, pcs[:])
		for _, pc := range pcs[:n] {
			switch s := siteOf(pc); s.origin {
			case User:
				return s.line
			case Spindle:
				line = s.line
			case Standard:
			}
		}
		if n < len(pcs) {
			return line
		}
	}
}

func siteOf(pc uintptr) site {
	entry, _ := sites.Load(pc)
	s, known := entry.(site)
	if !known {
		frame, _ := runtime.CallersFrames([]uintptr{pc}).Next()
		s = site{lineOf(frame), OriginOf(frame.Function)}
		sites.Store(pc, s)
	}
	return s
}

func lineOf(frame runtime.Frame) string {
	return path.Base(frame.File) + ":" + strconv.Itoa(frame.Line)
}
