//go:build notiming

package measure

// Timing says whether workers keep times of their tasks.
const Timing = false
