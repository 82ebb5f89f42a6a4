package goruntime

import (
	"reflect"
	"sort"
	"strings"
)

// Functions yields the name of each function of the program, apart from inlined ones. It takes
// about a millisecond for each ten thousand.
func Functions(yield func(name string) bool) {
	const longest = 16 << 20 // of a function's code
	own := reflect.ValueOf(Functions).Pointer()
	first := uintptr(sort.Search(int(min(own, 1<<30)), func(back int) bool { return functionAt(own-uintptr(back)) == nil }))
	for entry := own - first + 1; ; {
		f := functionAt(entry)
		if f == nil || !yield(f.Name()) {
			return
		}
		span := 64
		for span < longest && contains(f, entry+uintptr(span)) {
			span *= 2
		}
		// Functions are aligned to 16 bytes at the least.
		entry += 16 * uintptr(1+sort.Search(span/16, func(i int) bool { return !contains(f, entry+16*uintptr(i+1)) }))
	}
}

// PinHazard returns something in the program that would fail, or be slow, on a thread
// that is locked and bound to one CPU; or "" if there is nothing. It allows for one use of
// iter.Pull, which is the fibers'.
func PinHazard() string {
	pulls, sawRuntime := 0, false
	for name := range Functions {
		switch {
		case name == "runtime.main":
			sawRuntime = true
		case name == "iter.Pull[...]", name == "iter.Pull2[...]":
			pulls++
		case !strings.HasPrefix(name, "iter.") && (strings.Contains(name, ".Pull[...].func") || strings.Contains(name, ".Pull2[...].func")):
			pulls += 2 // a profile has had it inlined
		case name == "syscall.forkExec", name == "syscall.Exec":
			return "the program can start processes, which would inherit a worker's one CPU"
		case name == "runtime.SetDefaultGOMAXPROCS":
			return "the program calls runtime.SetDefaultGOMAXPROCS, which would see a worker's one CPU"
		case strings.Contains(name, "._Cfunc_") || strings.Contains(name, "._C2func_"):
			if !strings.HasPrefix(name, "net.") && !strings.HasPrefix(name, "os/user.") && !strings.HasPrefix(name, "runtime/cgo.") {
				return "the program calls C, whose threads would inherit a worker's one CPU"
			}
		}
	}
	switch {
	case !sawRuntime || pulls == 0:
		return "the program's functions cannot be listed"
	case pulls > 1:
		return "the program uses iter.Pull, which Go does not allow across locked threads"
	}
	return ""
}
