package par

import (
	"sync"

	"github.com/spindle/spindle/internal/wait"
)

// A condition is a condition variable for tasks and goroutines that no counter
// reports, since its waits are not the user's. Its user holds one mutex around each call.
type condition struct{ waiters wait.Queue[struct{}] }

func (c *condition) wait(mu *sync.Mutex) {
	w := wait.NewWaiter[struct{}](wait.Current())
	c.waiters.Add(w)
	mu.Unlock()
	w.Park(nil)
	mu.Lock()
}

func (c *condition) wakeOne() {
	if w := c.waiters.First(); w != nil {
		c.waiters.Remove(w)
		w.Wake()
	}
}

func (c *condition) wakeAll() {
	for c.waiters.First() != nil {
		c.wakeOne()
	}
}
