//go:build !notiming

package measure

// Timing is false in a build with the tag notiming, which exists to measure what
// the counters cost. Workers then keep no times of their tasks.
const Timing = true
