//go:build notiming

package measure

// Timing says whether workers keep books of their tasks.
const Timing = false
