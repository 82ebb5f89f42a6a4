package lock

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/goruntime/relaxed"
	"github.com/spindle/spindle/internal/wait"
)

// A hold this long has stalled. A holder known to be on a worker gets longer.
const (
	stalledHold        = int64(10 * time.Millisecond)
	stalledRunningHold = int64(time.Second)
)

// progressing reports whether a hold of some age is likely to end by itself.
// holder is 0 if it is not known.
func progressing(holder goruntime.ID, age int64) bool {
	if task := wait.TaskOf(holder); task != nil {
		return !task.Parked() && age < stalledRunningHold
	}
	return age < stalledHold
}

// A holderSlot says who has a lock, for reports of who waits for what.
type holderSlot struct {
	id relaxed.Int64 // the holder's goruntime.ID, or 0 if the slot is empty

	mu     sync.Mutex
	holder wait.Holder
}

func (s *holderSlot) goroutine() goruntime.ID { return goruntime.ID(s.id.Load()) }

func (s *holderSlot) setToCaller() {
	s.mu.Lock()
	s.holder.SetToCaller()
	s.id.Store(int64(s.holder.Goroutine))
	s.mu.Unlock()
}

func (s *holderSlot) clear() { s.id.Store(0) }

func (s *holderSlot) appendTo(holders []wait.Holder) []wait.Holder {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.goroutine() == 0 {
		return holders
	}
	return append(holders, s.holder)
}

// holderSlots is some of those who share a lock. Races can only lose an entry.
type holderSlots struct {
	used  atomic.Bool // some slot may be filled
	slots [4]holderSlot
}

func (h *holderSlots) addCaller() {
	for i := range h.slots {
		if h.slots[i].goroutine() == 0 {
			h.slots[i].setToCaller()
			if !h.used.Load() {
				h.used.Store(true)
			}
			return
		}
	}
}

// callersSlot returns nil if the caller has none.
func (h *holderSlots) callersSlot() *holderSlot {
	caller := goruntime.Current()
	for i := range h.slots {
		if h.slots[i].goroutine() == caller {
			return &h.slots[i]
		}
	}
	return nil
}

func (h *holderSlots) clear() {
	h.used.Store(false)
	for i := range h.slots {
		if h.slots[i].goroutine() != 0 {
			h.slots[i].clear()
		}
	}
}

func (h *holderSlots) list() (holders []wait.Holder) {
	for i := range h.slots {
		holders = h.slots[i].appendTo(holders)
	}
	return holders
}
