//go:build purego

package goruntime

import "runtime"

func functionAt(pc uintptr) *runtime.Func { return runtime.FuncForPC(pc) }

func contains(f *runtime.Func, pc uintptr) bool {
	at := functionAt(pc)
	return at != nil && at.Entry() == f.Entry()
}
