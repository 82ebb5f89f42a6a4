//go:build !linux || purego

package park

import (
	"errors"

	"github.com/spindle/spindle/internal/config/parts"
	"github.com/spindle/spindle/internal/engine/sleep"
)

var newFutex func() sleep.Sleeper

func probeFutex(parts.Values) error { return errors.New("it needs Linux, and a build without purego") }
