package explain

import "math"

// This file has the rules for time that the books count as busy and the kernel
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

// collectorBeside returns the collector's time outside tasks.
func (s *split) collectorBeside() float64 {
	return max(0, s.get("/runtime/time/gc")-s.get("/runtime/time/gc-assist"))
}

func (s *split) workerCPU() float64 {
	if s.pinned() {
		return s.threadCPU()
	}
	return max(0, s.processCPU()-s.collectorBeside()-s.get("/runtime/time/gc-idle"))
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

	s.findQuota()
	s.findOversubscription()
	s.findCollector()
	if s.knowsDelay() {
		s.splitByDelay()
	} else {
		s.splitBySwitches()
	}
}

// claim gives up to amount of the time off a CPU to a kind, of which at most
// queued is time in the kernel's queue.
func (s *split) claim(kind Kind, amount, queued float64) {
	queued = max(0, min(queued, amount, s.ready))
	asleep := max(0, min(amount-queued, s.off-s.ready))
	s.ready -= queued
	s.off -= s.move(queued+asleep, kind, OffCPU)
}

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
	if demand >= crowded || !s.knowsDelay() && s.get("/threads/count/spares") == 0 {
		s.claim(Oversubscribed, surplus-s.parts[Oversubscribed], 0)
		s.claim(Oversubscribed, surplus-s.parts[Oversubscribed], queued)
	}
	if s.processCPU() >= saturated*allowed { // more tasks would have found no CPU
		s.move(surplus-s.parts[Oversubscribed], Oversubscribed, Serial)
	}
}

func (s *split) findCollector() {
	beside := s.collectorBeside() + s.get("/runtime/time/gc-idle")
	s.claim(Collector, collectorReach*beside, beside)
	s.move(s.get("/runtime/time/gc-assist"), Collector, Useful)
}

func (s *split) splitByDelay() {
	ours := min(s.ready, s.get("/runtime/time/cpu-outside-workers")-s.collectorBeside()-s.get("/runtime/time/gc-idle"))
	if s.get("/threads/count/spares") > 0 {
		s.claim(Blocking, ours, ours)
	} else {
		s.claim(Oversubscribed, ours, ours)
	}
	s.claim(OtherProcess, s.ready, s.ready)
	s.claim(Blocking, s.off, 0)
}

// splitBySwitches leaves the time unexplained unless the switches of the whole
// process lean clearly one way.
func (s *split) splitBySwitches() {
	if !s.has("/runtime/count/voluntary-switches", "/runtime/count/involuntary-switches") {
		return
	}
	waits, preemptions := s.get("/runtime/count/voluntary-switches"), s.get("/runtime/count/involuntary-switches")
	switch {
	case preemptions*longestSlice < s.off, waits >= mostlyWaits*preemptions:
		s.claim(Blocking, s.off, 0)
	case waits <= mostlyPreempted*preemptions:
		s.claim(OtherProcess, s.off, 0)
	case s.get("/threads/count/spares") > 0:
		s.claim(Blocking, s.off, 0)
	}
}
