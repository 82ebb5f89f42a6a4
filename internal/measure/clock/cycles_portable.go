//go:build !(linux && amd64) || purego

package clock

import "errors"

func cycles() uint64 { return uint64(monotonic()) }

func cyclesUnfit() error {
	return errors.New("the TSC is read only on linux/amd64, and not in a purego build")
}
