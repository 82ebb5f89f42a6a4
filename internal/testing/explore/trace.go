package explore

import (
	"fmt"
	"path"
	"reflect"
	"runtime"
	"strings"
)

// Note adds a line to the schedule that a failure prints.
func Note(what string) {
	if r := current; r.tracing && !r.over {
		r.trace = append(r.trace, fmt.Sprintf("%-9s %-22s %s", r.running.name, what, callSite()))
	}
}

func noteValue[T any](what string, value T) {
	if current.tracing {
		Note(what + " " + describe(value))
	}
}

// describe leaves out addresses, which differ from run to run.
func describe(value any) string {
	if v := reflect.ValueOf(value); v.Kind() == reflect.Pointer {
		if v.IsNil() {
			return "nil"
		}
		if _, named := value.(fmt.Stringer); !named {
			return "a pointer"
		}
	}
	return fmt.Sprint(value)
}

// functionOf drops the package, the receiver and the suffixes of closures.
func functionOf(frame runtime.Frame) string {
	name := strings.TrimRight(frame.Function, ".0123456789")
	name = strings.TrimSuffix(name, ".func")
	return name[strings.LastIndex(name, ".")+1:]
}

// callSite names the innermost caller outside this package's own files.
func callSite() string {
	var pcs [16]uintptr
	frames := runtime.CallersFrames(pcs[:runtime.Callers(1, pcs[:])])
	self, _ := frames.Next()
	for {
		frame, more := frames.Next()
		if !more || path.Dir(frame.File) != path.Dir(self.File) || strings.HasSuffix(frame.File, "_test.go") {
			return fmt.Sprintf("%s:%d %s", path.Base(frame.File), frame.Line, functionOf(frame))
		}
	}
}
