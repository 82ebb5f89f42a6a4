// Package rma lets localities read and write each other's memory, as MPI's
// passive-target windows do. The target makes no call and needs no free worker.
//
// Every locality gives [NewWindow] a slice. [Window.Lock] or [Window.LockAll]
// opens an [Epoch], whose operations are batched until a flush or the unlock.
// Only then have they taken effect, and only then are their results there.
//
// When all N localities call LockAll, that takes N² messages.
// [Window.CollectiveLockAll] and its two companions cost a reduction instead.
// docs/cluster.md has the costs.
//
// A batch is sent early once it holds 64 KiB. With 16 unanswered, the next operation
// waits, so a slow target slows the origin. Round trips are not contention, and
// are counted as /waits/time/wait@window reply.
//
// When a target is lost, its waiters and the flushes and unlocks that need it get a
// [cluster.LostError], and epochs on other targets go on. A lost holder's lock is never
// released. After a loss in a collective epoch, the window refuses exclusive epochs for
// good. An action that fails leaves the epochs of an older window open: defer their unlocks.
package rma

// Reading order: window.go, epoch.go, operations.go (the origin); part.go, queue.go
// (the target); lock.go and collective.go (why locks do not deadlock).
