// Package collective runs operations in which every locality takes part.
//
// Whatever its kind or root, an operation is one pass up a fixed tree and one
// pass down: values are combined on the way to locality 0, and its verdict comes
// back. Localities that disagree about what they are doing therefore still meet,
// and find out.
//
// Only locality 0 decides, and only once. A locality that fails or gives up
// sends the reason up the tree and waits for the verdict like any other. Both
// pass through message handlers, so they do not wait for localities that have yet
// to make the call. Hence an operation succeeds everywhere or fails everywhere.
// The exception is a lost locality, which fails what is undecided on the spot.
//
// Reading order: tree.go, call.go (the caller's side), engine.go (the handler's),
// group.go (how a sequence of calls ends).
package collective
