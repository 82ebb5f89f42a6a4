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
