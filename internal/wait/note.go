package wait

import (
	"context"

	"github.com/spindle/spindle/internal/goruntime"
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

// SerialOf returns the serial of the task that a goroutine runs, or 0 if it runs none.
func SerialOf(id goruntime.ID) int64 {
	if task := TaskOf(id); task != nil {
		return task.Note().Serial.Load()
	}
	return 0
}

// A Hold is what is known of who has a lock.
type Hold struct {
	Kind   string       // of lock, in words
	Holder goruntime.ID // one of them; 0 if unknown
	Serial int64        // of its task then; 0 for an ordinary goroutine
	Firm   bool         // the waiters depend on that holder: nobody else is expected to let them in
}

// A Held is a [Lock] that can say who has it.
type Held interface{ Hold() Hold }
