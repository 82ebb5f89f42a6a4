// Package models has only tests. They explore the real deque, sleep protocol,
// mutex, hand-over of a waiting task and hand-off of a worker, and show that
// seeded bugs in each are caught.
//
// The test binary builds itself again from rewritten source, and runs that. The
// outcome depends on neither the CPU nor the build, so the tests exist only in
// the plain amd64 build. docs/architecture.md describes them.
package models
