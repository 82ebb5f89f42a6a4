package par

import (
	"context"
	"fmt"
)

// check returns an error that names the first mistake in a call's arguments.
func check(ctx context.Context, call string, n int, nilFunction bool, opts ...Option) error {
	switch {
	case ctx == nil:
		return errNilContext(call)
	case n < 0:
		return fmt.Errorf("par: %s with a negative size, %d", call, n)
	case nilFunction:
		return errNilFunction(call)
	}
	_, err := settingsOf(call, opts)
	return err
}

func errNilContext(call string) error {
	return fmt.Errorf("par: %s with a nil context; pass context.Background() if there is no other", call)
}

func errNilFunction(call string) error { return fmt.Errorf("par: %s with a nil function", call) }
