//go:build !purego

package goruntime

import (
	"runtime"
	"unsafe"
)

type funcInfo struct {
	function *runtime.Func
	_        unsafe.Pointer
}

// The runtime's source promises to keep this name and signature.
//
//go:linkname findfunc runtime.findfunc
func findfunc(pc uintptr) funcInfo

// functionAt is runtime.FuncForPC without its costly search for inlined calls.
func functionAt(pc uintptr) *runtime.Func { return findfunc(pc).function }

func contains(f *runtime.Func, pc uintptr) bool { return functionAt(pc) == f }
