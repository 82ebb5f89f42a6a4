// Package relaxed holds words that one goroutine writes and others read, for
// paths that cannot pay for an atomic store.
//
// A reader sees some value that was written, never a torn one. A store orders
// nothing: the caller supplies any ordering it needs with a real atomic. On
// amd64, where Go compiles an atomic store to a full barrier, these are plain
// moves. Elsewhere, and under the race detector, they are atomics.
package relaxed
