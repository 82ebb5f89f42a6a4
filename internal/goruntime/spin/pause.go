//go:build (amd64 || arm64) && !purego

package spin

// pause leaves the core to its sibling hardware thread for a moment.
func pause()
