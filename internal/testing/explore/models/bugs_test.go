//go:build amd64 && !race && !purego

package models

// A bug is an edit of real source, and the model that must catch it.
type bug struct {
	name, model string
	file        string
	old, new    string
}

const (
	dequeFile      = "internal/engine/deque/deque.go"
	sleepFile      = "internal/engine/sleep/sleep.go"
	handoffFile    = "internal/engine/handoff/handoff.go"
	handoverFile   = "internal/wait/handover.go"
	waiterFile     = "internal/wait/waiter.go"
	signalFile     = "internal/wait/signal.go"
	mutexFile      = "lock/mutex.go"
	contentionFile = "lock/contention.go"
)

var bugs = []bug{
	{"deque/Pop does not read top again", "deque/pop", dequeFile,
		"if t = d.top.Load(); t < last {", "if t < last {"},
	{"deque/Pop reads top before it writes bottom", "deque/pop", dequeFile,
		"d.bottom.Store(last) if t = d.top.Load(); t < last {", "t = d.top.Load(); d.bottom.Store(last); if t < last {"},
	{"deque/Pop takes the last item without a CAS", "deque/last item", dequeFile,
		"if t == last && d.top.CompareAndSwap(t, t+1) {", "if t == last { d.top.Store(t + 1);"},
	{"deque/Push writes bottom before the slot", "deque/grow", dequeFile,
		"d.ring[b&int64(len(d.ring)-1)].Store(item) d.bottom.Store(b + 1)",
		"d.bottom.Store(b + 1); d.ring[b&int64(len(d.ring)-1)].Store(item)"},
	{"deque/resize publishes the ring before it copies", "deque/grow", dequeFile,
		"next := make(ring[T], capacity)", "next := make(ring[T], capacity); d.shared.Store(&next)"},
	{"deque/Steal reads the slot after its CAS", "deque/wrap", dequeFile,
		"return nil } return item", "return nil }; item = end.d.shared.Load().slot(oldest).Load(); return item"},
	{"deque/Look reads bottom before top", "deque/pop", dequeFile,
		"t := end.d.top.Load() return t, max(end.d.bottom.Load()-t, 0)",
		"b := end.d.bottom.Load(); t := end.d.top.Load(); return t, max(b-t, 0)"},
	{"deque/Extract does not read top again", "deque/extract", dequeFile,
		"if t = d.top.Load(); t < i {", "if t < i {"},
	{"deque/Trim takes one item for none", "deque/trim", dequeFile,
		"if t < d.bottom.Load() {", "if t+1 < d.bottom.Load() {"},

	{"sleep/Sleep does not look again", "sleep/one worker", sleepFile,
		"if hasWork() && g.cancel(s) {", "if false {"},
	{"sleep/Sleep looks before it leaves the count", "sleep/one worker", sleepFile,
		"g.counts.Add(fallAsleep) g.mu.Unlock() if hasWork() &&",
		"found := hasWork(); g.counts.Add(fallAsleep); g.mu.Unlock(); if found &&"},
	{"sleep/EndSearch wakes nobody", "sleep/two workers", sleepFile,
		"if g.needsWaking() && hasWork() {", "if false {"},
	{"sleep/EndSearch looks before it leaves the count", "sleep/two workers", sleepFile,
		"g.counts.Add(^uint32(oneSearching - 1)) if g.needsWaking() && hasWork() {",
		"found := hasWork(); g.counts.Add(^uint32(oneSearching - 1)); if g.needsWaking() && found {"},
	{"sleep/wakeOne does not check again", "sleep/one worker", sleepFile,
		"if !g.needsWaking() {", "if false {"},

	{"handover/Settle loads and stores", "handover/suspend", handoverFile,
		"return !h.state.CompareAndSwap(running, suspended)",
		"if h.state.Load() != running { return true }; h.state.Store(suspended); return false"},
	{"handover/Unpark loads and stores", "handover/suspend", handoverFile,
		"state := h.state.Swap(unparked)", "state := h.state.Load(); h.state.Store(unparked)"},
	{"handover/Block does not check again", "handover/block", handoverFile,
		"if h.state.CompareAndSwap(running, blocked) {", "if h.state.Store(blocked); true {"},
	{"handover/Park leaves the state unparked", "handover/suspend", handoverFile,
		"h.state.Store(running)", ""},
	{"handover/an early Wake goes to the task", "handover/suspend", waiterFile,
		"w.lead.Add(1) == 0", "w.lead.Add(1) >= 0"},
	{"handover/Wait does not check again", "handover/signal", signalFile,
		"s.mu.Lock() if s.IsSet() {", "s.mu.Lock(); if false {"},
	{"handover/Set unlocks before it sets", "handover/signal", signalFile,
		"s.set.Store(true) s.mu.Unlock()", "s.mu.Unlock(); s.set.Store(true)"},
	{"mutex/a context wakes a waiter that has not withdrawn", "mutex/cancel task", waiterFile,
		"if withdraw() { w.withdrawn = true", "if withdraw(); true { w.withdrawn = true"},

	{"handoff/Take trusts inside while the holder runs", "handoff/stopped", handoffFile,
		"if stopped() && !g.Inside()", "if !g.Inside()"},
	{"handoff/Take reads inside before it sees the holder stopped", "handoff/stopped", handoffFile,
		"if stopped() && !g.Inside()", "if !g.Inside() && stopped()"},
	{"handoff/Take reads inside before the barrier", "handoff/barrier", handoffFile,
		"if stopped() && !g.Inside()", "if !g.Inside() && stopped()"},
	{"handoff/Take sees the holder stopped before it contests", "handoff/stopped", handoffFile,
		"if !g.state.CompareAndSwap(held, contested) { return false } if stopped() &&",
		"off := stopped(); if !g.state.CompareAndSwap(held, contested) { return false }; if off &&"},
	{"handoff/Take does not read inside", "handoff/stopped", handoffFile,
		"&& !g.Inside()", ""},
	{"handoff/Take takes without a CAS", "handoff/stopped", handoffFile,
		"&& g.state.CompareAndSwap(contested, taken) {", "{ g.state.Store(taken);"},
	{"handoff/Take stays contested when it gives up", "handoff/blocked holder", handoffFile,
		"g.state.CompareAndSwap(contested, held) return false", "return false"},
	{"handoff/TryEnter reads the state before it sets inside", "handoff/barrier", handoffFile,
		"g.inside.Store(1) return g.state.Load() == held", "state := g.state.Load(); g.inside.Store(1); return state == held"},
	{"handoff/TryEnter ignores a contest", "handoff/stopped", handoffFile,
		"Store(1) return g.state.Load() == held", "Store(1); return g.state.Load() != taken"},
	{"handoff/Enter wins back without a CAS", "handoff/stopped", handoffFile,
		"g.state.CompareAndSwap(contested, held) } return true", "g.state.Store(held) }; return true"},
	{"handoff/Enter takes a failed CAS for a loss", "handoff/stopped", handoffFile,
		"g.state.CompareAndSwap(contested, held) } return true", "if !g.state.CompareAndSwap(contested, held) { return false } }; return true"},
	{"handoff/Leave leaves inside set", "handoff/blocked holder", handoffFile,
		"g.inside.Store(0)", ""},

	{"mutex/take loads and stores", "mutex/three", mutexFile,
		"m.state.Load() == 0 && m.state.CompareAndSwap(0, locked)", "m.state.Load() == 0 && m.state.Swap(locked) >= 0"},
	{"mutex/a waiter joins without checking again", "mutex/two", contentionFile,
		"acquired = m.takeOrMarkQueued()", "m.state.Or(queued)"},
	{"mutex/Unlock misses a new waiter", "mutex/two tasks twice", contentionFile,
		"if m.state.CompareAndSwap(state, 0) {", "if m.state.Store(0); true {"},
	{"mutex/a loser sleeps without marking the state", "mutex/cancel one of two", contentionFile,
		"taken || m.takeOrMarkQueued()", "taken || m.take()"},
	{"mutex/a winner forgets the sleepers behind it", "mutex/three", contentionFile,
		"c.queue.Len() > 0 { m.state.Or(queued) }", "c.queue.Len() > 0 { }"},
	{"mutex/a hand-over forgets the sleepers behind it", "mutex/starve two", contentionFile,
		"next |= queued", ""},
	{"mutex/a hand-over frees the mutex", "mutex/starve one", contentionFile,
		"next = locked | handed;", "next = 0;"},
	{"mutex/the grant comes after the wake-up", "mutex/starve one", contentionFile,
		"first.Value.granted.Store(true)", "defer first.Value.granted.Store(true)"},
	{"mutex/a waiter that lost is never handed it", "mutex/starve one", contentionFile,
		"handOff := !asleep || first.Value.lost && now-first.Value.began >= patience", "handOff := !asleep"},
	{"mutex/a waiter that cannot run is never handed it", "mutex/starve one", contentionFile,
		"state&queued == 0 && !c.overdue(now)", "state&queued == 0"},
	{"mutex/a woken waiter withdraws", "mutex/cancel one of two", contentionFile,
		"c.queue.First() == w && c.firstIsAwake() ||", ""},
	{"mutex/a cancelled waiter keeps the mutex", "mutex/cancel goroutine", contentionFile,
		"m.release(clock.Now(), false)", ""},
	{"mutex/passOn does not check the queue again", "mutex/cancel goroutine", contentionFile,
		"if first == nil {", "if false {"},
	{"mutex/a probed hold is noticed after its end", "mutex/probed", contentionFile,
		"if state&timed == 0 && !m.state.CompareAndSwap(state, state|timed) {", "if false {"},
}
