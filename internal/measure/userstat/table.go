// Package userstat keeps the program's own counters, and reads them for the
// registry. Package counters gives them their names.
package userstat

import (
	"fmt"
	"slices"
	"sync"

	"github.com/spindle/spindle/internal/measure/reading"
	"github.com/spindle/spindle/internal/text"
)

// MaxCounters is how many counters may exist at once.
const MaxCounters = 4096

// An Entry is a counter's place in the table. It never changes once it is added.
type Entry struct {
	Info   reading.UserInfo
	Claims []string // the names that it prints under; no two entries share one

	// One of these two is set.
	Read     func(*reading.User) // sets the figures, and never waits for the user's code
	Function *Function
}

var (
	mu      sync.Mutex
	entries []*Entry // in order of serial; readers keep old slices, so Remove copies
	claimed map[string]*Entry
	serial  int64
)

// Add puts a counter into every later reading.
func Add(e *Entry) error {
	mu.Lock()
	defer mu.Unlock()
	for _, name := range e.Claims {
		if owner := claimed[name]; owner != nil {
			return fmt.Errorf("the counter %s already has the name %s; share that counter, or choose another name",
				text.Quote(owner.Info.Name), name)
		}
	}
	if len(entries) >= MaxCounters {
		return fmt.Errorf("the process has %d counters of its own, which is the limit; remove some, or use fewer names", MaxCounters)
	}
	if claimed == nil {
		claimed = map[string]*Entry{}
	}
	for _, name := range e.Claims {
		claimed[name] = e
	}
	serial++
	e.Info.Serial = serial
	entries = append(entries, e)
	return nil
}

// Remove takes a counter out of later readings, if it is still in them.
func Remove(e *Entry) {
	mu.Lock()
	defer mu.Unlock()
	at := slices.Index(entries, e)
	if at < 0 {
		return
	}
	entries = slices.Concat(entries[:at], entries[at+1:])
	for _, name := range e.Claims {
		delete(claimed, name)
	}
}

func current() []*Entry {
	mu.Lock()
	defer mu.Unlock()
	return entries
}

// Infos describes the counters that exist now, the oldest first.
func Infos() (infos []*reading.UserInfo) {
	for _, e := range current() {
		infos = append(infos, &e.Info)
	}
	return infos
}

// Read returns every counter in order of serial. It runs none of the user's
// code, so the caller may hold a lock. A function that is newer than the answers
// is left out.
func Read(answers Answers) []reading.User {
	all := current()
	if len(all) == 0 {
		return nil
	}
	users := make([]reading.User, 0, len(all))
	for _, e := range all {
		users = append(users, reading.User{UserInfo: &e.Info})
		u := &users[len(users)-1]
		if e.Function == nil {
			e.Read(u)
		} else if answer, asked := answers[e.Function]; asked {
			u.Whole, u.Real, u.Absent = e.Function.highest.Load(), answer.level, answer.failure
		} else {
			users = users[:len(users)-1]
		}
	}
	return users
}
