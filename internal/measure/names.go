package measure

import (
	"strings"
	"sync"

	"github.com/spindle/spindle/internal/measure/hist"
	"github.com/spindle/spindle/internal/measure/reading"
)

// MaxTaskNames is how many task names of a process get a row of their own. A row
// takes 37 KB on each worker that runs its tasks.
const MaxTaskNames = 256

var known struct {
	names sync.Map   // string → the same string
	mu    sync.Mutex // held to add one
	count int
}

// Name returns the name under which tasks that are given this one are counted.
func Name(given string) string {
	name, found := known.names.Load(given)
	if !found && given != "" {
		known.mu.Lock()
		defer known.mu.Unlock()
		if name, found = known.names.Load(given); !found {
			if known.count == MaxTaskNames {
				return Overflow
			}
			known.count++
			name = strings.Clone(given) // it may be a slice of something large
			known.names.Store(name, name)
		}
	}
	text, _ := name.(string)
	return text
}

// nameAccounts holds one worker's figures by task name. Account.mu guards it.
type nameAccounts struct {
	all         map[string]*nameAccount
	current     *nameAccount // nil while the tasks have no name
	counted     int64        // the worker's tasks when current was last brought up to date
	unnamedOwed int64
}

type nameAccount struct {
	owed int64 // see blocks.within
	reading.Named
	name      string
	durations hist.Recorder
}

// Switch says that the next tasks are of another Run or have another name, which
// came from [Name]. The worker is not Running.
func (a *Account) Switch(name string) {
	a.tasks.forget() // the tasks so far say nothing of their length
	a.mu.Lock()
	defer a.mu.Unlock()
	a.settleMax(0)
	b := &a.names
	b.count(a.tasks.count())
	if b.current = b.all[name]; b.current == nil && name != "" {
		if b.all == nil {
			b.all = map[string]*nameAccount{}
		}
		b.current = &nameAccount{name: name, durations: hist.Recorder{Precision: a.durations.Precision}}
		b.all[name] = b.current
	}
}

func (b *nameAccounts) count(tasks int64) {
	if b.current != nil {
		b.current.Tasks += tasks - b.counted
		b.current.Phases += tasks - b.counted
	}
	b.counted = tasks
}

func (b *nameAccounts) read(tasks int64) map[string]reading.Named {
	if b.all == nil {
		return nil
	}
	b.count(tasks)
	named := make(map[string]reading.Named, len(b.all))
	for name, account := range b.all {
		named[name] = account.Named
	}
	return named
}

func (b *nameAccounts) readDurations(into map[string]reading.Named) {
	for name, figures := range into {
		figures.Durations = b.all[name].durations.Counts()
		into[name] = figures
	}
}

func (b *nameAccounts) owed() *int64 {
	if b.current != nil {
		return &b.current.owed
	}
	return &b.unnamedOwed
}
