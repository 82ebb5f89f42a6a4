package measure

import (
	"github.com/spindle/spindle/internal/measure/clock"
)

// notTimed stands for the duration of a task in an untimed row.
const notTimed = -1

// Nest records that the running task calls another. The result is for Unnest.
func (a *Account) Nest() (outer int64) {
	if t := &a.tasks; !Timing || t.untimed && !t.sampleNested && Tick() == t.tick {
		return notTimed
	}
	return a.timeNested()
}

func (a *Account) timeNested() (outer int64) {
	t, now := &a.tasks, clock.Now()
	if t.untimed && Tick() == t.tick { // only the inner task is to be timed
		a.EndStretch(now)
		outer = notTimed
	} else {
		a.mu.Lock()
		outer = a.interruptTask(now)
		a.mu.Unlock()
	}
	a.BeginStretch(now)
	return outer
}

// Unnest records that the inner task has finished. It is called on the account of
// the worker that the two are on by then, and reports whether a new stretch began.
func (a *Account) Unnest(outer int64) (newStretch bool) {
	if newStretch = a.Finish() || outer != notTimed; newStretch {
		a.resumeOuter(outer)
	}
	return newStretch
}

func (a *Account) resumeOuter(outer int64) {
	t, now := &a.tasks, clock.Now()
	a.EndStretch(now)
	skip := t.skip
	if outer != notTimed {
		a.ResumeTask(outer, now)
		t.skip = skip // for the next task that it nests
		return
	}
	// What is left of the outer task would be no sample of a whole one.
	a.begin(0, max(skip, 1), now)
	t.sampleNested = skip == 0
}
