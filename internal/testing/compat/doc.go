// Package compat holds the code to two promises. It is for tests.
//
// A program that follows the docs keeps working, unless the changelog gives an upgrade step. So
// testdata/records lists what the last release offered, a fact on each line, such as a function's
// signature or a flag. A fact may go only if the newest Upgrading section of CHANGELOG.md names it.
//
// Saved files always open. testdata/saved has files that each release wrote, by save.sh. They are
// never written again, and what each reads as is a fact that no changelog excuses.
//
// The tests are called TestReleased..., and those that need another package's tables are in its
// released_test.go. For a release, bring the records up to date with
//
//	go generate ./internal/testing/compat
package compat

//go:generate go test -count=1 -p=1 . ../../../sched/cluster ../../../counters/prom ../../../cmd/spindle -run ^TestReleased -update
