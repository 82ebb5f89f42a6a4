//go:build amd64 && !race && !purego

package models

import (
	"reflect"
	"strconv"
	"time"

	"github.com/spindle/spindle/internal/testing/explore"
	"github.com/spindle/spindle/internal/wait"
	"github.com/spindle/spindle/lock"
)

var mutexModels = []model{
	{"mutex/two", all, contendModel("", 1, goroutine, goroutine)},
	{"mutex/two tasks twice", 3, contendModel("timed", 2, spinning, suspending)},
	{"mutex/three", 3, contendModel("", 1, goroutine, suspending, blocking)},
	{"mutex/probed", 3, contendModel("probed", 1, suspending, suspending)},
	{"mutex/starve one", all, starveModel(suspending)},
	{"mutex/starve two", 4, starveModel(blocking, blocking)},
	{"mutex/cancel goroutine", 5, withdrawModel(goroutine)},
	{"mutex/cancel task", 3, withdrawModel(suspending)},
	{"mutex/cancel one of two", 3, withdrawModel(goroutine, goroutine)},
}

// pastPatience is longer than newcomers may overtake a waiter.
const pastPatience = int64(2 * time.Millisecond)

// A section is a mutex, and a check that it excludes.
type section struct {
	lock.Mutex
	occupied bool
}

func newSection(name string) *section {
	s := new(section)
	s.SetName(name)
	return s
}

func (s *section) enter() {
	explore.Assert(!s.occupied, "the mutex has one holder")
	s.occupied = true
}

func (s *section) leave() {
	explore.Yield()
	s.occupied = false
	s.Unlock()
}

func (s *section) visit() {
	s.Lock()
	s.enter()
	s.leave()
}

// finish checks that the others have left the mutex free, with no bit left over.
func (s *section) finish() {
	explore.Join()
	state := reflect.ValueOf(&s.Mutex).Elem().FieldByName("state").FieldByName("value")
	explore.Assert(state.IsZero(), "the state returns to zero")
	if c := reflect.ValueOf(&s.Mutex).Elem().FieldByName("meter"); !c.IsNil() {
		explore.Assert(!c.Elem().FieldByName("timing").Bool(), "no hold is still being timed")
	}
}

// goAs starts a thread that the mutex takes for the given task.
func goAs(number int, caller wait.Task, body func()) {
	explore.Go("locker "+strconv.Itoa(number), func() {
		if caller != nil {
			wait.Adopt(&wait.Entry{Task: caller})
			defer wait.Disown()
		}
		body()
	})
}

func contendModel(name string, rounds int, lockers ...kind) func() {
	return func() {
		s := newSection(name)
		for i, k := range lockers {
			goAs(i, newTask(k), func() {
				for range rounds {
					s.visit()
				}
			})
		}
		s.finish()
	}
}

// starveModel has a newcomer take the mutex again and again, for long holds,
// once tasks are in the queue. It may overtake each of them once.
func starveModel(waiters ...kind) func() {
	return func() {
		s := newSection("timed") // as long holds are
		s.Lock()
		s.enter()
		var served explore.Integer[int32]
		for i, k := range waiters {
			caller, queued := newTask(k).(*task), make(chan struct{})
			caller.onPark = func() {
				caller.onPark = nil
				close(explore.Closing(queued))
			}
			goAs(i, caller, func() {
				s.Lock()
				s.enter()
				explore.Assert(served.Add(1) == int32(i+1), "waiters are served in order")
				s.leave()
			})
			<-explore.Receiving(queued)
		}
		for overtaken := 0; ; overtaken++ {
			explore.Spin(pastPatience)
			if s.leave(); !s.TryLock() {
				break
			}
			s.enter()
			waiting := int(served.Load())
			if waiting == len(waiters) {
				s.leave()
				break
			}
			explore.Assert(overtaken <= waiting, "a waiter that is out of patience is handed the mutex")
		}
		s.finish()
	}
}

// withdrawModel races the end of the first waiter's context with an Unlock, a
// newcomer, and the hand-over that follows.
func withdrawModel(first kind, others ...kind) func() {
	return func() {
		s := newSection("named")
		s.Lock()
		s.enter()
		ctx, cancel := explore.WithCancel()
		explore.Go("canceller", cancel)
		goAs(0, newTask(first), func() {
			if s.LockContext(ctx) == nil {
				s.enter()
				s.leave()
			}
		})
		for i, k := range others {
			goAs(i+1, newTask(k), s.visit)
		}
		if s.leave(); s.TryLock() {
			s.enter()
			explore.Spin(pastPatience)
			s.leave()
		}
		s.finish()
	}
}
