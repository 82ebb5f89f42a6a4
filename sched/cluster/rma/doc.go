// Package rma lets localities read and write each other's memory, as MPI's
// passive-target windows do. The target makes no call and needs no free worker.
//
// Every locality gives [NewWindow] a slice. [Window.Lock] or [Window.LockAll]
// opens an [Epoch], whose operations are batched until a flush or the unlock.
// Only then have they taken effect, and only then are their results there.
//
// When all N localities call LockAll, that takes N² messages.
// [Window.CollectiveLockAll] and its two companions cost a reduction instead.
// docs/windows.md has the rules and the costs.
package rma

// Reading order: window.go, epoch.go, operations.go (the origin); part.go, queue.go
// (the target); lock.go and collective.go (why locks do not deadlock).
