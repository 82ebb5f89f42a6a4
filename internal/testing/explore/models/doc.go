// Package models has only tests. They explore the real deque, sleep protocol,
// mutex and hand-over, and show that seeded bugs in each are caught.
//
// The test binary builds itself again from rewritten source, and runs that. The
// outcome depends on neither the CPU nor the build, so the tests exist only in
// the plain amd64 build. docs/architecture.md describes them.
package models
