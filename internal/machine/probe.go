//go:build !purego

package machine

// CheckPinning returns why no thread can be pinned.
func CheckPinning() error { return mayPin() }
