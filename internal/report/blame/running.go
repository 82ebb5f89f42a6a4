package blame

import (
	"slices"

	"github.com/google/pprof/profile"
	"golang.org/x/exp/trace"

	"github.com/spindle/spindle/counters/explain"
)

const (
	longestSample = 10e-3 // Go's profiler takes 100 a second unless it is told otherwise
	objectBytes   = 100   // that cost about as much as making one object; a guess
	linesKept     = 200
)

// process ends the sweep.
func (s *sweep) process() *explain.Process {
	for _, g := range s.all {
		s.enter(g, waiting)
	}
	p := &explain.Profile{Sampled: len(s.profile) > 0}
	if !p.Sampled {
		s.profile = s.preemptions
	}
	var own float64
	for _, samples := range s.profile {
		own += samples.count
	}
	// What a sample stands for. The kernel's tick, not the rate that was asked for, decides it.
	period := s.runningTime / max(1, own)
	if p.Sampled && s.CPU > 0 {
		period = min(longestSample, max(0, s.CPU-s.startUp)/(own+s.otherSamples+s.tracerSamples))
	} else if p.Sampled && own >= 100 {
		period = min(longestSample, period)
	}
	p.CPU = period*(own+s.otherSamples) + s.startUp

	locks, allocations := s.findLocks(), s.allocations()
	running, idle := ledger{}, ledger{}
	s.chargeRunning(running, locks, allocations, period)
	if own == 0 {
		p.CPU += s.runningTime
		running.add(explain.Useful, frame{}, s.runningTime)
	}
	running.add(explain.Useful, frame{}, s.startUp)
	idle.add(explain.Serial, frame{}, s.startUp*float64(s.mostCPUs-1))
	chargeCollector(idle, allocations, s.collector)
	s.chargeIdle(idle, locks)
	p.Running, p.Idle, p.Lines, p.StartUp = running.entries(), idle.entries(), s.lines(), s.startUp
	cpu := s.CPU
	if cpu == 0 {
		cpu = p.CPU
	}
	return &explain.Process{CPUs: s.mostCPUs, Wall: s.capacity/float64(s.mostCPUs) + s.startUp, CPU: cpu, Profile: p}
}

func (s *sweep) chargeRunning(l ledger, locks locks, allocations tally[*stack], period float64) {
	var collector float64
	for key, samples := range s.profile {
		at, time := frame{stack: key.stack}, samples.count*period
		switch key.stack.activity {
		case allocating:
			collector += time
		case locking:
			locks.charge(l, key.stack, time)
		case signalling:
			l.add(explain.SmallTasks, at, time)
		case yielding:
			l.add(explain.Interference, at, time)
		case scheduling:
			l.add(explain.Scheduling, at, time)
		default:
			l.add(explain.Useful, at, time)
		}
	}
	chargeCollector(l, allocations, collector)
}

// chargeCollector divides the collector's time among the lines that feed it.
func chargeCollector(l ledger, allocations tally[*stack], time float64) {
	total := allocations.sum()
	if total == 0 {
		l.add(explain.Collector, frame{}, time)
	}
	for at, weight := range allocations {
		l.add(explain.Collector, frame{stack: at}, time*weight/max(total, 1e-9))
	}
}

// allocations weighs the stacks that allocate: by the allocation profile, where bytes
// drive the collector and objects the allocator, or else by the samples in the allocator.
func (s *sweep) allocations() tally[*stack] {
	weights := tally[*stack]{}
	if s.Allocations != nil {
		for column, kind := range s.Allocations.SampleType {
			price := map[string]float64{"alloc_space": 1, "alloc_objects": objectBytes}[kind.Type]
			for _, sample := range s.Allocations.Sample {
				if at := s.reduce(slices.Values(framesOf(sample))); at.activity != tracing && price*float64(sample.Value[column]) > 0 {
					weights[at] += price * float64(sample.Value[column])
				}
			}
		}
	}
	if len(weights) == 0 {
		for key, samples := range s.profile {
			if key.stack.activity == allocating {
				weights[key.stack] += samples.count
			}
		}
	}
	if len(weights) == 0 { // without samples, those that the collector held up
		for _, site := range s.sites {
			if site.stack.activity == allocating {
				weights[site.stack] += float64(site.waits)
			}
		}
	}
	return weights
}

func framesOf(sample *profile.Sample) (frames []trace.StackFrame) {
	for _, location := range sample.Location {
		for _, line := range location.Line {
			if line.Function != nil {
				frames = append(frames, trace.StackFrame{Func: line.Function.Name, File: line.Function.Filename, Line: uint64(max(0, line.Line))})
			}
		}
	}
	return frames
}

func (s *sweep) lines() []explain.Place {
	seen := tally[explain.Place]{}
	for key, samples := range s.profile {
		for _, place := range key.stack.frames {
			place.Library = ""
			seen[place] += samples.count
		}
	}
	return seen.ranked(comparePlaces)[:min(len(seen), linesKept)]
}
