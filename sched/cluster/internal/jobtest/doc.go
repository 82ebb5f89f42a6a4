// Package jobtest runs the localities of a job in one process, on a real NATS server,
// makes them fail, and counts their messages.
//
// Its own tests run jobs as real processes on loopback. Their binary is also the localities'
// program and the NATS nodes, so that the race detector covers them. The commands spindle
// and distuts are built once, without it.
package jobtest
