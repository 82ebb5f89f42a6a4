//go:build !amd64 || race || purego

package relaxed

import "sync/atomic"

// Int64 is a number with one writer at a time.
type Int64 = atomic.Int64

// Pointer is a pointer with one writer at a time.
type Pointer[T any] = atomic.Pointer[T]
