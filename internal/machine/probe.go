//go:build !purego

package machine

import "fmt"

// CheckPinning returns why no thread can be pinned.
func CheckPinning() error {
	if err := CheckKernel(Root()); err != nil {
		return fmt.Errorf("set a CPU mask: %w", err)
	}
	return mayPin()
}
