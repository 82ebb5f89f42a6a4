// Package compat holds every release to what the earlier ones offered. It is for tests.
//
// Each file in testdata/records lists facts, one on a line, such as a function's signature or a
// flag. A test named TestReleased... finds the facts of today's code, and [Check] compares them.
// A fact that is gone is a break. A new one must be recorded, by
//
//	go generate ./internal/testing/compat
//
// which only ever adds lines. The tests are here, but for those that need another package's
// tables, which are in its released_test.go.
//
// testdata/saved has files that a release wrote, by save.sh. They are never written again, and
// what each reads as is among the facts.
package compat

//go:generate go test -count=1 -p=1 . ../../../sched/cluster ../../../counters/prom ../../../cmd/spindle -run ^TestReleased -update
