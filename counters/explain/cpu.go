package explain

import "math"

// This file has the rules for time that the counters show as busy and the kernel
// does not. Each claims what its own evidence covers, the firmest evidence first.

func (s *split) pinned() bool { return s.has("/threads/time/cpu-user", "/threads/time/cpu-system") }

func (s *split) knowsCPU() bool {
	return s.pinned() || s.has("/runtime/time/cpu-user", "/runtime/time/cpu-system")
}

func (s *split) knowsDelay() bool { return s.has("/threads/time/run-queue-delay") }

func (s *split) processCPU() float64 {
	return max(s.get("/runtime/time/cpu-user")+s.get("/runtime/time/cpu-system"), s.threadCPU())
}

func (s *split) threadCPU() float64 {
	return s.get("/threads/time/cpu-user") + s.get("/threads/time/cpu-system")
}

// collectorTime returns one of Go's figures for the collector. Go takes them from the clock,
// so on a busy machine they grow with the waits for a CPU. They are cut to what the process used.
func (s *split) collectorTime(name string) float64 {
	if all := s.get("/runtime/time/gc") + s.get("/runtime/time/gc-idle"); s.has("/runtime/time/cpu-user") && all > s.processCPU() {
		return s.get(name) * s.processCPU() / all
	}
	return s.get(name)
}

// collectorBeside returns the collector's time outside tasks.
func (s *split) collectorBeside() float64 {
	return max(0, s.collectorTime("/runtime/time/gc")-s.collectorTime("/runtime/time/gc-assist"))
}

func (s *split) workerCPU() float64 {
	if s.pinned() {
		return s.threadCPU()
	}
	return max(0, s.processCPU()-s.collectorBeside()-s.collectorTime("/runtime/time/gc-idle"))
}

// cores returns how many workers can run at once, quotas aside.
func (s *split) cores() float64 {
	cores := math.Inf(1)
	for _, limit := range []string{"/runtime/count/cpus", "/runtime/count/gomaxprocs"} {
		if n := s.get(limit); n >= 1 {
			cores = min(cores, n)
		}
	}
	return cores
}

func (s *split) quota() float64 { return s.get("/runtime/cpu-quota") / 10000 }

func (s *split) splitOffCPU() {
	if !s.knowsCPU() {
		return
	}
	spinning := s.get("/threads/time/spinning")
	awake := s.task + s.parts[Scheduling] + spinning
	off := max(0, awake-s.workerCPU())
	off -= off * ratio(spinning, awake) // that part is counted as idle already
	s.off = s.move(min(off, s.parts[Scheduling]-dearestPhase*s.phases()), OffCPU, Scheduling)
	s.off += s.move(off-s.off, OffCPU, Useful, Scheduling)
	s.ready = min(s.off, s.get("/threads/time/run-queue-delay"))

	s.claim(Stolen, s.stolen(), 0)
	s.findQuota()
	s.findOversubscription()
	s.findCollector()
	if s.knowsDelay() {
		s.splitByDelay()
	} else {
		s.splitBySwitches()
	}
}

// creditGoroutines counts what ran outside the workers as work. It ran on the CPUs
// that the workers left idle, or else on those that it took from them.
func (s *split) creditGoroutines() {
	if !s.has("/runtime/time/cpu-user") {
		return
	}
	workers := min(s.workerCPU(), s.task+s.parts[Scheduling]+s.get("/threads/time/spinning"))
	if s.pinned() {
		workers = s.threadCPU()
	}
	outside := s.processCPU() - workers - s.collectorBeside() - s.collectorTime("/runtime/time/gc-idle")
	if outside < listedShare*s.total() {
		return // the runtime's own threads
	}
	s.goroutines = s.move(outside, Useful, Serial, Idle, Blocking, LockWait, OffCPU)
	if s.cores() >= float64(s.workers) {
		s.goroutines += s.move(outside-s.goroutines, Useful, Oversubscribed)
	}
	s.move(s.collectorBeside(), Collector, Serial)
}

// claim gives up to amount of the time off a CPU to a kind, of which at most
// queued is time in the kernel's queue.
func (s *split) claim(kind Kind, amount, queued float64) {
	queued = max(0, min(queued, amount, s.ready))
	asleep := max(0, min(amount-queued, s.off-s.ready))
	s.ready -= queued
	s.off -= s.move(queued+asleep, kind, OffCPU)
}

// stolen is the most that the hypervisor can have taken from the workers. It is
// not scaled by their share of the CPUs, since an idle CPU loses nothing.
func (s *split) stolen() float64 { return min(s.get("/runtime/time/stolen"), s.total()) }

func (s *split) findQuota() {
	lost := s.get("/runtime/time/throttled")
	if allowed := s.quota() * s.wall; allowed > 0 && s.processCPU() >= saturated*allowed {
		lost = max(lost, s.total()-allowed) // the kernel books a spell only at its end
	}
	s.claim(Quota, lost, lost)
}

func (s *split) findOversubscription() {
	allowed := s.cores() * s.wall
	surplus := s.total() - allowed - s.parts[Quota]
	if surplus <= 0 {
		return
	}
	demand := (s.processCPU() + s.ready) / allowed
	// Workers that wait for one of Go's processors sleep, and the kernel's queue
	// then tells of other threads.
	queued := 0.0
	if cpus := s.get("/runtime/count/cpus"); cpus >= 1 && cpus < float64(s.workers) {
		queued = s.ready
		if cpus < s.get("/runtime/count/gomaxprocs") {
			s.claim(Oversubscribed, min(surplus, queued), queued)
		}
	}
	if demand >= crowded || !s.knowsDelay() && s.seenBlocked() < s.off {
		s.claim(Oversubscribed, surplus-s.parts[Oversubscribed], 0)
		s.claim(Oversubscribed, surplus-s.parts[Oversubscribed], queued)
	}
	if s.processCPU() >= saturated*allowed { // more tasks would have found no CPU
		s.move(surplus-s.parts[Oversubscribed], Oversubscribed, Serial)
	}
}

func (s *split) findCollector() {
	beside := s.collectorBeside() + s.collectorTime("/runtime/time/gc-idle")
	s.claim(Collector, collectorReach*beside, beside)
	s.move(s.collectorTime("/runtime/time/gc-assist"), Collector, Useful)
}

func (s *split) splitByDelay() {
	ours := min(s.ready, s.get("/runtime/time/cpu-outside-workers")-s.collectorBeside()-s.collectorTime("/runtime/time/gc-idle"))
	if s.get("/threads/count/spares") > 0 {
		s.claim(Blocking, ours, ours)
	} else {
		s.claim(Oversubscribed, ours, ours)
	}
	s.claim(OtherProcess, s.ready, s.ready)
	s.claim(Blocking, s.seenBlocked(), 0)
	switch {
	case s.has(blockedTime): // blocks are booked already
	case s.waitsOften("/threads/count/context-switches"):
		s.claim(Blocking, s.off, 0)
	case s.has("/runtime/time/stolen"): // neither running, ready nor stolen from
		s.claim(Blocking, s.unwatched(), 0)
	}
}

// splitBySwitches leaves unexplained what the watch did not see, unless the
// switches of the whole process lean clearly one way.
func (s *split) splitBySwitches() {
	watched := s.has("/threads/count/seen-blocked")
	if watched {
		s.claim(Blocking, s.seenBlocked(), 0)
	}
	if !s.has("/runtime/count/voluntary-switches", "/runtime/count/involuntary-switches") {
		return
	}
	waits, preemptions := s.get("/runtime/count/voluntary-switches"), s.get("/runtime/count/involuntary-switches")
	preempted := preemptions*longestSlice >= s.off
	switch {
	case s.has(blockedTime):
		if preempted {
			s.claim(OtherProcess, s.off, 0)
		}
	case preempted && (waits <= mostlyPreempted*preemptions || watched && s.unwatched() < s.off/2):
		s.claim(OtherProcess, s.off, 0)
	case s.get("/threads/count/spares") > 0,
		s.waitsOften("/runtime/count/voluntary-switches") && (!preempted || waits >= mostlyWaits*preemptions):
		s.claim(Blocking, s.off, 0)
	case !preempted && s.has("/runtime/time/stolen"):
		s.claim(Blocking, s.unwatched(), 0)
	}
}

// seenBlocked returns the most time in blocked tasks that the runtime's watch vouches for.
func (s *split) seenBlocked() float64 {
	if s.get("/threads/count/spares") > 0 { // they keep Go's processors busy, which makes the looks late
		return s.total()
	}
	return sightingWorth * s.get("/threads/count/seen-blocked")
}

// unwatched returns the most time in tasks that the watch can have missed, as it
// rests while any worker is idle.
func (s *split) unwatched() float64 {
	return float64(s.workers-1) * (s.get("/threads/time/overhead/no-work") + s.get("/threads/time/overhead/locks"))
}

// waitsOften reports whether a count of switches is more than the workers' own
// sleep and Go's preemption explain.
func (s *split) waitsOften(switches string) bool {
	return s.get(switches)-s.get("/threads/count/wake-ups") > ordinarySwitches*(s.workerCPU()/longestSlice+float64(s.workers))
}
