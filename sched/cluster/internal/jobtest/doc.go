// Package jobtest holds the tests that run a job as real processes on loopback.
//
// The test binary is also the localities' program and the NATS nodes, so that the
// race detector covers them. The commands spindle and distuts are built once, without it.
package jobtest
