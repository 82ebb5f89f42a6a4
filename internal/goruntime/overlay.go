package goruntime

// This file finds a struct from its first field. An interface would do the
// same for a word more, and for two calls where a generic type needs a wrapper.
// The conversion is valid Go on every platform.

import "unsafe"

// Whole returns the T whose first field head is.
func Whole[T, Head any](head *Head) *T { return (*T)(unsafe.Pointer(head)) }
