package explain

import (
	"cmp"
	"maps"
	"slices"
)

// An account divides CPUs × wall time of a timed run. The amounts come from that
// run's wall and CPU time, which nothing disturbed, and the proportions from the traced run.
type account struct {
	*series
	*Process // the repeat with the median wall time
	input    int
	base     *account // the one with the fewest CPUs, or nil if this is it
	counters *split   // nil if the program has none

	entries []Entry            // their sum is always the total
	work    map[string]float64 // the useful time of each function, before runs are compared
	growth  float64            // of the work against the base, if that stands out from the noise
	named   map[*Place]Lock    // the locks of Spindle among the entries
}

func newAccount(s *series, base *account, span *figures) *account {
	all := s.timed
	s.timed = slices.DeleteFunc(slices.Clone(all), func(i int) bool { return !s.inputs[i].Process.Timed() })
	if len(s.timed) == 0 {
		s.timed = all
	}
	a := &account{series: s, base: base, input: median(s.timed, func(i int) float64 { return s.inputs[i].Process.Wall })}
	a.Process = s.inputs[a.input].Process
	for _, i := range append(slices.Clone(all), a.input) {
		if p := s.inputs[i].Process; p.Profile != nil {
			s.traced = p
		}
	}
	a.divideCPU()
	a.divideIdle()
	if f := read(s.inputs[a.input], a.input); f != nil {
		a.counters = newSplit(f, len(s.timed), nil)
		a.counters.span = span
		a.heedCounters()
	}
	a.findSpinning()
	if a.time(NoWork) >= quietService*a.total() {
		a.move(a.total(), Entry{Kind: NoWork}, Serial, Stage, LongTask, SmallTasks)
	}
	a.findInflation()
	return a
}

func (a *account) total() float64 { return float64(a.CPUs) * a.Wall }

func timeOf(entries []Entry, kinds ...Kind) (total float64) {
	for _, e := range entries {
		if kinds == nil || slices.Contains(kinds, e.Kind) {
			total += e.Time
		}
	}
	return total
}

func (a *account) time(kinds ...Kind) float64 { return timeOf(a.entries, kinds...) }

// add appends entries, scaled to a sum.
func (a *account) add(entries []Entry, sum float64) {
	scale := ratio(sum, timeOf(entries))
	for _, e := range entries {
		e.Time *= scale
		a.entries = append(a.entries, e)
	}
}

// take removes up to amount from the entries of some kinds, in proportion.
func (a *account) take(amount float64, from ...Kind) float64 {
	there := a.time(from...)
	amount = max(0, min(amount, there))
	for i, e := range a.entries {
		if slices.Contains(from, e.Kind) {
			a.entries[i].Time *= 1 - ratio(amount, there)
		}
	}
	return amount
}

func (a *account) move(amount float64, to Entry, from ...Kind) {
	to.Time = a.take(amount, from...)
	a.entries = append(a.entries, to)
}

func (a *account) divideCPU() {
	cpu := min(a.CPU, a.total())
	if a.traced == nil || timeOf(a.traced.Profile.Running) == 0 {
		a.entries = []Entry{{Kind: Useful, Time: cpu}}
	} else {
		profile := a.traced.Profile
		a.add(profile.Running, cpu*min(1, ratio(timeOf(profile.Running), profile.CPU)))
	}
	a.work = map[string]float64{}
	for _, e := range a.entries {
		if e.Kind == Useful {
			a.work[e.function()] += e.Time
		}
	}
}

func (e Entry) function() string {
	if e.Place == nil {
		return ""
	}
	return e.Place.Function
}

// divideIdle gives the machine what the timed run lost beyond the traced one. A busy
// machine stretches running and idle time alike, so their ratio is what carries over.
func (a *account) divideIdle() {
	running := a.time()
	rest := a.total() - running
	var idle []Entry
	var expected, most float64
	slowdown := 8.0 // the most that others are believed to slow its computing; a process that mostly sleeps loses little
	if a.traced != nil {
		idle = a.traced.Profile.Idle
		own, capacity := timeOf(idle)-timeOf(idle, OffCPU), float64(a.traced.CPUs)*a.traced.Wall
		expected = max(0, min(rest, own*ratio(running, capacity-timeOf(idle))))
		most = tracedSlack*max(expected, a.total()*timeOf(idle)/capacity) + listedShare*a.total()/2
		slowdown = max(slowdown, 2*ratio(capacity-timeOf(idle), timeOf(a.traced.Profile.Running)))
		if a.traced == a.Process {
			most = timeOf(idle)
		}
	}
	var surplus float64
	if a.Limit > 0 && a.CPU >= crowded*a.Limit*a.Wall {
		surplus = max(0, min(rest, a.total()-a.Limit*a.Wall))
	}
	taken := max(0, min(a.Taken-surplus, rest-surplus-expected, slowdown*a.CPU))
	if taken > timeOf(idle, OffCPU) {
		idle = slices.DeleteFunc(slices.Clone(idle), func(e Entry) bool { return e.Kind == OffCPU })
	}
	a.entries = append(a.entries, Entry{Kind: Oversubscribed, Time: surplus}, Entry{Kind: OtherProcess, Time: taken})
	a.add(idle, max(0, min(most, rest-surplus-taken)))
	a.entries = append(a.entries, Entry{Kind: Idle, Time: max(0, a.total()-a.time())})
}

// heedCounters adds what a trace cannot see: a task that waits is no goroutine that does.
func (a *account) heedCounters() {
	s := a.counters
	var known []Place
	if a.traced != nil {
		known = a.traced.Profile.Lines
	}
	a.named = map[*Place]Lock{}
	for i, l := range s.locks() {
		if i == 0 {
			l.Cost += s.behindLock
		}
		e := Entry{Kind: LockWait, Count: l.Contended, Location: l.location(known)}
		if l.Cost < listedShare*a.total()/2 || e.Place == nil {
			continue
		}
		// The trace has the part in which they spun, or waited outside tasks.
		for j, seen := range a.entries {
			atSite := func(r Related) bool { return r.Function == seen.function() }
			if seen.Kind == LockWait && seen.Place != nil && a.named[seen.Place].Name == "" && (seen.function() == e.function() || slices.ContainsFunc(e.Related, atSite)) {
				e.Time, a.entries[j].Time = e.Time+seen.Time, 0
			}
		}
		e.Time += a.take(l.Cost-e.Time, Serial, LongTask, Stage, NoWork, Scheduling, Idle, OffCPU)
		a.entries, a.named[e.Place] = append(a.entries, e), l
	}
	// Tasks that live long and wait often are the stages of a pipeline.
	if slowest := a.largest(Serial); s.tasks() > 0 && s.waitsForSignals() >= stageWaits*s.tasks() {
		for i, e := range a.entries {
			if e.Kind == Serial && e.Place == slowest.Place {
				a.entries[i].Kind = Stage
			}
		}
	}
	if limit := s.parts[ClassLimit]; limit > 0 {
		a.move(limit, Entry{Kind: ClassLimit, Location: a.largest(Serial, LongTask).Location}, Serial, LongTask, Idle)
	}
}

func (a *account) largest(kinds ...Kind) (largest Entry) {
	for _, e := range a.entries {
		if slices.Contains(kinds, e.Kind) && e.Place != nil && e.Time > largest.Time {
			largest = e
		}
	}
	return largest
}

// findSpinning divides the time inside Spindle. If that is much even where no worker
// is idle, the tasks are too small. Otherwise workers spun for want of work.
func (a *account) findSpinning() {
	small := a.counters != nil && a.counters.share(SmallTasks) >= accusedShare
	if a.base != nil {
		small = small || a.base.time(SmallTasks) >= processAccused*a.base.total()
	} else if a.CPUs == 1 {
		small = small || a.time(Scheduling) >= processAccused*a.total()
	}
	switch serial := a.time(Serial, LongTask, Stage); {
	case small:
		for i, e := range a.entries {
			if e.Kind == Scheduling {
				a.entries[i].Kind = SmallTasks
			}
		}
	case a.base != nil && serial > listedShare*a.total():
		spinning := a.take(a.time(Scheduling)-a.base.time(Scheduling), Scheduling)
		for i, e := range a.entries {
			if e.Kind == Serial || e.Kind == LongTask || e.Kind == Stage {
				a.entries[i].Time *= 1 + spinning/serial
			}
		}
	}
}

// findInflation subtracts the profile on the fewest CPUs from this one.
func (a *account) findInflation() {
	if a.base == nil || (a.traced == nil) != (a.base.traced == nil) {
		return
	}
	var work, before, grown float64
	growth := func(function string) float64 { return max(0, a.work[function]-a.base.work[function]) }
	for _, function := range slices.Sorted(maps.Keys(a.work)) {
		work, grown = work+a.work[function], grown+growth(function)
	}
	before = sum(slices.Sorted(maps.Values(a.base.work)))
	least, _ := a.extremes(cpuOf)
	_, most := a.base.extremes(cpuOf)
	line := inflated
	if min(len(a.timed), len(a.base.timed)) < enoughRepeats {
		line = inflatedAccused
	}
	if least <= most || work < line*before || before == 0 {
		return
	}
	a.growth = work / before
	for i, e := range slices.Clone(a.entries) {
		if e.Kind != Useful {
			continue
		}
		e.Kind, e.Time = Interference, e.Time*ratio(growth(e.function()), a.work[e.function()])*(work-before)/grown
		a.entries[i].Time -= e.Time
		// Data that passes from CPU to CPU with a lock or a small task is part of their price.
		if j := slices.IndexFunc(a.entries, func(other Entry) bool { return other.movesData(e) }); j >= 0 {
			a.entries[j].Time += e.Time
		} else {
			a.entries = append(a.entries, e)
		}
	}
}

func (e Entry) movesData(inflated Entry) bool {
	in := func(p Place) bool { return p.Function == e.function() }
	return (e.Kind == LockWait || e.Kind == SmallTasks || e.Kind == Collector) && e.Place != nil && inflated.Place != nil && e.Time >= inflated.Time/2 &&
		(in(*inflated.Place) || slices.ContainsFunc(inflated.Callers, in))
}

// list returns the useful work, and then the losses, the worst first.
func (a *account) list() []Part {
	s := split{figures: &figures{workers: a.CPUs, wall: a.Wall}, parts: map[Kind]float64{}}
	for _, e := range a.entries {
		s.parts[e.Kind] += max(0, e.Time)
	}
	return s.list()
}

// merged returns one entry for each function that has time of a kind, the largest first.
func (a *account) merged(kind Kind) (merged []Entry) {
	entries := slices.Clone(a.entries)
	slices.SortStableFunc(entries, largerFirst)
	for _, e := range entries {
		if e.Kind != kind || e.Time <= 0 {
			continue
		}
		same := func(other Entry) bool {
			return other.function() == e.function() && a.named[other.Place].Name == a.named[e.Place].Name
		}
		if i := slices.IndexFunc(merged, same); i >= 0 {
			merged[i].Time, merged[i].Count = merged[i].Time+e.Time, merged[i].Count+e.Count
		} else {
			merged = append(merged, e)
		}
	}
	slices.SortStableFunc(merged, largerFirst)
	return merged
}

func largerFirst(a, b Entry) int { return cmp.Compare(b.Time, a.Time) }
