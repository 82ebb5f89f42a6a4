package explain

import (
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"

	"github.com/spindle/spindle/internal/text"
)

// This file has the rules for a job of several localities. Each is split as a
// program of its own, and the job's rules then divide the time without work.

const (
	callTime        = "/network/time/calls"
	servedTime      = "/network/time/served"
	collectiveCount = "/network/count/collectives"
	windowReply     = "window reply" // the name under /waits
	roomTime        = "/network/time/room"
	collectiveTime  = "/network/time/collectives"
)

// joined returns the figures of a job. Its wall time is the mean over its workers,
// since localities start and end a little apart.
func joined(members []*figures) *figures {
	f := &figures{source: members[0].source, input: members[0].input, members: members, totals: map[key]float64{}}
	var total float64
	for _, m := range members {
		f.workers, f.task, total = f.workers+m.workers, f.task+m.task, total+m.total()
		for k, value := range m.totals {
			switch {
			case strings.HasPrefix(k.kind, "/span/"): // a chain that crosses localities is not measured
			case k.kind == "/threads/time/max", k.kind == "/network/count/localities":
				f.totals[k] = max(f.totals[k], value)
			default:
				f.totals[k] += value
			}
		}
	}
	maps.DeleteFunc(f.totals, func(k key, _ float64) bool { // a sum of some would pass for that of all
		return !k.named && slices.ContainsFunc(members, func(m *figures) bool { return !m.has(k.kind) })
	})
	f.wall = total / float64(f.workers)
	return f
}

func (s *split) splitJob() {
	clear(s.parts)
	for _, m := range s.members {
		own := newSplit(m, s.repeats, nil)
		s.localities = append(s.localities, own)
		for kind, time := range own.parts {
			s.parts[kind] += time
		}
	}
	// What the busiest locality has too is no imbalance.
	s.uneven = s.move(s.parts[Serial]+s.parts[Idle]-s.busiest().idleShare()*s.total(), Imbalance, Serial, Idle)
	s.findNetworkWait()
}

// idleShare is the share of a locality's time in which it had nothing to run.
func (s *split) idleShare() float64 { return s.share(Serial) + s.share(Idle) }

func byIdleShare(a, b *split) int { return cmp.Compare(a.idleShare(), b.idleShare()) }

func (s *split) busiest() *split { return slices.MinFunc(s.localities, byIdleShare) }

// findNetworkWait charges the idle time that all localities share to the network,
// as far as the waits for it cover that part of the run.
func (s *split) findNetworkWait() {
	everyone := float64(len(s.localities))
	// A call may have waited for room too. Collectives and windows are used by all localities at once.
	waiting := max(s.callsOnNetwork(), s.get(roomTime)) + (s.collectivesOnNetwork()+s.windowsOnNetwork())/everyone
	s.move(waiting*float64(s.workers), Network, Serial)
	straggling := (s.get(collectiveTime) - s.collectivesOnNetwork()) / everyone
	s.move(straggling*float64(s.workers)-s.uneven, Imbalance, Serial)
}

func (s *split) callsOnNetwork() float64 {
	if !s.has(callTime, servedTime) {
		return 0
	}
	return max(0, s.get(callTime)-s.get(servedTime))
}

func (s *split) windowsOnNetwork() float64 { return s.at("/waits/time/wait", windowReply) }

// collectivesOnNetwork is the wait that the network can account for. Long waits are
// for localities that came late, but for the time that the bytes may have taken.
func (s *split) collectivesOnNetwork() float64 {
	wait, transfer := s.get(collectiveTime), s.get("/data/count/nats/sent")/slowestLink
	if s.has(collectiveCount) && wait > longestTrip*s.get(collectiveCount)+transfer {
		return transfer
	}
	return wait
}

func (s *split) imbalance(c *Cause) {
	if s.uneven < c.Cost/2 {
		c.say("The localities have about as much work, but not at the same time: they waited %s for each other in %s.",
			text.Duration(s.get(collectiveTime)), text.Count(int(s.get(collectiveCount))/len(s.localities), "collective operation"))
		c.Try = "Even out the work between one collective operation and the next, or use fewer of them."
		return
	}
	most, least := s.busiest(), slices.MaxFunc(s.localities, byIdleShare)
	c.Where = most.name()
	c.say("%s had work for %s of its time, and %s for %s.", most.name(), text.Percent(1-most.idleShare()), least.name(), text.Percent(1-least.idleShare()))
	c.say("They finished %.0f and %.0f tasks, which took %s and %s.", most.tasks(), least.tasks(), text.Duration(most.task), text.Duration(least.task))
	c.Try = "Send the work to cluster.Anywhere or through cluster.Map, in more and smaller pieces, and move serial phases off " + most.name() + "."
}

func (s *split) network(c *Cause) {
	worst := 0.0
	c.Try = "Give each locality other work to do while it waits."
	for _, w := range []struct {
		time, count float64
		what, try   string
	}{
		{s.callsOnNetwork(), s.get("/network/count/calls"), "Calls and their replies were under way",
			"Keep more calls under way with Async, use Apply where no result is needed, or give each call more work."},
		{s.collectivesOnNetwork(), s.get(collectiveCount), "Localities waited in collective operations",
			"Use fewer collective operations, with more work between them, and even out that work."},
		{s.windowsOnNetwork(), s.at("/waits/count/waited", windowReply), "Tasks waited for replies from windows",
			"Put and accumulate more before each flush, get more at once, and use the collective forms of the epochs."},
		{s.get(roomTime), s.get("/network/count/room"), "Senders waited for room",
			"Send less, or keep the work beside its data: a receiver or the network cannot keep up."},
	} {
		switch {
		case w.time < listedShare*c.Cost/float64(s.workers):
			continue
		case w.count > 0:
			c.say("%s for %s: %s, for %s on average.", w.what, text.Duration(w.time), text.Count(int(min(w.count, math.MaxInt32)), "time"), text.Duration(w.time/w.count))
		default:
			c.say("%s for %s.", w.what, text.Duration(w.time))
		}
		if w.time > worst {
			worst, c.Try = w.time, w.try
		}
	}
	if parcels := s.get("/parcels/count/nats/sent"); parcels > 0 {
		c.say("The localities sent %.0f parcels, of %.0f bytes on average.", parcels, s.get("/data/count/nats/sent")/parcels)
	}
}

// witness returns the split whose figures show a kind of loss best: in a job, that
// of the locality which has most of it.
func (s *split) witness(c *Cause) *split {
	if s.localities == nil || slices.Contains([]Kind{Imbalance, Network, Serial, Interference}, c.Kind) {
		return s
	}
	worst := slices.MaxFunc(s.localities, func(a, b *split) int { return cmp.Compare(a.parts[c.Kind], b.parts[c.Kind]) })
	c.say("%s has %s of it, and these figures are its own.", worst.name(), text.Percent(ratio(worst.parts[c.Kind], c.Cost)))
	if c.Kind == OtherProcess {
		c.say("Another locality on the same CPUs counts as another process; spindle run gives each its own.")
	}
	return worst
}

func (f *figures) name() string { return fmt.Sprint("locality#", f.locality) }

// noteMissing says so if the figures are of a part of a job.
func (r *Report) noteMissing(f *figures) {
	if all, seen := int(min(f.get("/network/count/localities"), maxWorkers)), max(len(f.members), 1); seen < all {
		r.note("The counters cover %d of the job's %d localities. What the others did is unknown, and waiting for them shows as idleness.", seen, all)
	}
}
