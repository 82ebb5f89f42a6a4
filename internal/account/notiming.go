//go:build notiming

package account

// Timing says whether workers keep books of their tasks.
const Timing = false
