package lock

import (
	"context"
	"fmt"
)

func needContext(ctx context.Context, call string) {
	if ctx == nil {
		panic("lock: " + call + " with a nil context")
	}
}

// checkContext is needContext for a call that must do nothing once ctx is done.
func checkContext(ctx context.Context, call string) error {
	if needContext(ctx, call); ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return nil
}

func needFunction(given bool, call string) {
	if !given {
		panic("lock: " + call + " with a nil function")
	}
}

func needNotNegative(n int64, call, what string) {
	if n < 0 {
		panic(fmt.Sprintf("lock: %s with the negative %s %d", call, what, n))
	}
}
