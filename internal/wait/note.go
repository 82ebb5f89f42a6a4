package wait

import (
	"context"

	"github.com/spindle/spindle/internal/goruntime/relaxed"
	"github.com/spindle/spindle/internal/measure"
)

// A Note is what a task leaves for reports of who waits for what. Only the task
// writes it. Others may read Serial at any time, and the rest while the scheduler
// keeps the task from going on.
type Note struct {
	// Serial tells apart the tasks that one goroutine runs. It is never 0.
	Serial relaxed.Int64

	Signal  *Signal         // that it waits for, if any
	Name    *measure.Row    // of the latest signal of package lock that it waited for
	Context context.Context // that can end the wait, if any
}
