package measure

import (
	"maps"

	"github.com/spindle/spindle/internal/measure/reading"
)

// classAccounts holds one worker's figures by class. They are differences of its totals,
// taken when the class changes, so they cost a task nothing and add up. Account.mu guards it.
type classAccounts struct {
	all     map[string]reading.Class // nil until the worker has been in one
	current string
	booked  reading.Class // the worker's totals when current was last brought up to date
}

// SwitchClass says that the next tasks are of another class. The worker is not Running.
func (a *Account) SwitchClass(name string) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.classes.all == nil {
		a.classes.all, a.classes.current = map[string]reading.Class{}, name
	}
	a.bookClass()
	a.classes.current = name
}

func (a *Account) bookClass() {
	b := &a.classes
	totals := reading.Class{Task: a.tasks.ran, Tasks: a.tasks.count(), QueueWait: a.queue.wait, Dequeued: a.queue.dequeued}
	b.all[b.current] = b.all[b.current].Plus(totals.Plus(b.booked, -1), +1)
	b.booked = totals
}

func (a *Account) readClasses() map[string]reading.Class {
	if a.classes.all == nil {
		return nil
	}
	a.bookClass()
	return maps.Clone(a.classes.all)
}
