package goruntime

import (
	"path"
	"reflect"
	"runtime"
)

// FolderOf returns where a function's source is, as stack frames spell it.
func FolderOf(function any) string {
	entry := reflect.ValueOf(function).Pointer()
	file, _ := runtime.FuncForPC(entry).FileLine(entry)
	return path.Dir(file)
}
