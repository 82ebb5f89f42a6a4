// Package stress runs seeded random programs on the runtime, and compares each
// with a serial run by an interpreter that shares no code with it. All of it is
// tests; docs/architecture.md says how to run them.
//
// Reading order: program_test.go (the language), serial_test.go (what a program
// means), execute_test.go (the real run), compare_test.go, round_test.go.
package stress
