// Package machine reads the CPUs, caches and limits that the process has, and plans
// which worker runs on which CPU.
package machine
