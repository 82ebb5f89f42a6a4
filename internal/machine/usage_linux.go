package machine

import (
	"sync"

	"golang.org/x/sys/unix"
)

// The kernel's clocks of one thread, as in include/linux/posix-timers_types.h.
// The first two advance by timer ticks, and the third is exact.
const (
	clockTicks     = 0
	clockUserTicks = 1
	clockRuntime   = 2
	clockOfThread  = 4
)

type threadClocks [3]int64

// usage follows one thread's CPU time. As getrusage does, it splits the exact
// running time in the proportion of the ticks, and lets neither part fall.
type usage struct {
	mu      sync.Mutex
	tid     int // 0 once stopped: the thread then works for others
	initial threadClocks
	shown   CPUTime
	ran     int64 // the exact clock at the last reading
	turns   schedstat
}

func (u *usage) start(tid int) {
	u.tid = tid
	u.initial, _ = clocksOf(tid)
	u.turns.open()
}

func (u *usage) stop() {
	u.read()
	u.mu.Lock()
	u.tid = 0
	u.turns.close()
	u.mu.Unlock()
}

func (u *usage) read() CPUTime {
	u.mu.Lock()
	defer u.mu.Unlock()
	if u.tid == 0 {
		return u.shown
	}
	// Nothing changes while the thread sleeps, which one call can tell.
	if ran, ok := clockOf(u.tid, clockRuntime); !ok || ran == u.ran {
		return u.shown
	}
	used, ok := clocksOf(u.tid)
	if !ok {
		return u.shown
	}
	u.ran = used[clockRuntime]
	u.turns.update()
	for i := range used {
		used[i] -= u.initial[i]
	}
	total, system := used[clockRuntime], int64(0)
	if ticks := used[clockTicks]; ticks > 0 {
		system = int64(float64(total) * float64(ticks-used[clockUserTicks]) / float64(ticks))
	}
	u.shown.System = max(u.shown.System, min(system, total-u.shown.User))
	u.shown.User = max(u.shown.User, total-u.shown.System)
	return u.shown
}

func clocksOf(tid int) (clocks threadClocks, ok bool) {
	for kind := range clocks {
		if clocks[kind], ok = clockOf(tid, kind); !ok {
			break
		}
	}
	return clocks, ok
}

func clockOf(tid, kind int) (nanos int64, ok bool) {
	var t unix.Timespec
	err := unix.ClockGettime(int32(^tid<<3|clockOfThread|kind), &t)
	return t.Nano(), err == nil
}
