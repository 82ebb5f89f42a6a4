//go:build !notiming

package measure

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
)

var taskNames = []string{"", "parse", "render"}

// A program makes random tasks, which do all that a task can.
type program struct {
	*simulation
	locks  Table
	blocks bool
	name   string
}

func (p *program) runTasks(count, depth int) {
	for range count {
		if p.oneIn(400) {
			p.name = taskNames[p.random.IntN(len(taskNames))]
		}
		p.begin(p.name)
		p.body(depth)
		switch p.random.IntN(300) {
		case 0:
			p.finishDetached(p.detachedBody)
		case 1:
			p.worker.Omit()
			p.read()
			p.leave()
		case 2:
			p.worker.FinishEarly()
			p.countTask()
			p.read()
			p.leave()
		default:
			p.finish()
		}
	}
}

func (p *program) anyLock() *Row { return p.locks.Row(fmt.Sprint(p.random.IntN(3))) }

func (p *program) body(depth int) {
	for p.compute(p.between(20, 300)); depth < 4 && p.oneIn(4); p.compute(p.between(0, 100)) {
		switch n := p.random.IntN(1000); {
		case n < 800:
			p.nest(func() { p.body(depth + 1) })
		case n < 900:
			p.suspend(func() { p.runTasks(p.random.IntN(4), depth+1) })
		case n < 910:
			p.suspend(func() { p.idle(p.between(1, ms), p.anyLock()) })
		case n < 920:
			p.suspend(func() { p.idle(p.between(1, ms), nil) })
		case n < 940:
			nanos := p.between(1, 5*µs)
			p.worker.BeginSpin(p.anyLock(), p.now)
			p.pass(nanos)
			p.worker.EndSpin(p.now)
			p.times.Locks, p.times.Spinning = p.times.Locks+nanos, p.times.Spinning+nanos
		case n < 960:
			p.worker.Cancel()
			p.cancelled++
			p.named[p.task.name].Cancelled++
		case n < 975:
			p.read()
		case n < 990:
			p.compute(p.between(20*µs, 200*µs))
		case n < 991:
			p.compute(p.between(ms, 30*ms))
		case p.blocks:
			p.block(&p.worker.probe, p.between(µs, 2*ms), p.oneIn(2))
		}
	}
}

func (p *program) detachedBody(e *fakeExternal) {
	if p.compute(p.between(1, ms)); p.blocks {
		p.block(&e.fake, p.between(1, 5*ms), true)
	}
	if p.read(); p.oneIn(2) {
		nanos, resume := p.between(1, ms), e.Pause(p.anyLock())
		p.pass(nanos)
		p.waits++
		p.named[p.task.name].Phases++
		p.times.Locks += nanos
		p.read()
		resume()
	}
	p.compute(p.between(1, ms))
}

func TestRowsAddUpAndNeverFallAndCountsAreExact(t *testing.T) {
	forSeeds(t, 6, 3, 25, func(s *simulation) {
		(&program{simulation: s, blocks: true}).runTasks(10_000, 0) // each reading is checked
		assert.Positive(s.t, s.finalReading().Blocked)
	})
}

func TestTotalsAreExact(t *testing.T) {
	forSeeds(t, 6, 3, 0, func(s *simulation) {
		(&program{simulation: s}).runTasks(10_000, 0)
		total := s.finalReading()
		require.Less(s.t, s.timed, s.tasks/2, "most tasks went untimed")
		assert.Equal(s.t, s.times.Task, total.Task)
		assert.Equal(s.t, s.times.Locks, total.Locks)
		assert.Equal(s.t, s.times.Spinning, total.Spinning)
		assert.Zero(s.t, total.Scheduling)
		assert.Less(s.t, total.Blocked, µs, "no more than rounding")
		for name, want := range s.named {
			if name != "" {
				assert.Equal(s.t, want.Task, total.Named[name].Task, name)
			}
		}
	})
}

func TestTheDispatchOfUntimedTasksIsScheduling(t *testing.T) {
	forSeeds(t, 3, 1, 25, func(s *simulation) {
		s.runTiny("", 50_000)
		total := s.finalReading()
		assert.Equal(s.t, s.times.Task, total.Task)
		assert.Equal(s.t, s.times.Scheduling, total.Scheduling)
		assert.Less(s.t, s.timed, s.tasks/25, "tiny tasks are seldom timed")
	})
}

func TestPercentilesAreWithinATenth(t *testing.T) {
	// At a share of 10% the true p90 leaps from tiny to long, so no sample can tell it near there.
	percents := []int{2, 5, 8, 15}
	if testenv.Slow() {
		percents = percents[:1]
	}
	for _, percent := range percents {
		for order, isLong := range map[string]func(s *simulation, i int) bool{
			"random":       func(s *simulation, _ int) bool { return s.random.IntN(100) < percent },
			"periodic":     func(_ *simulation, i int) bool { return i*percent%100 < percent },
			"in runs":      func(_ *simulation, i int) bool { return i%100 < percent },
			"in long runs": func(_ *simulation, i int) bool { return i%2000 < 20*percent },
		} {
			t.Run(fmt.Sprint(percent, " percent ", order), func(t *testing.T) {
				forSeeds(t, 1, 1, 25, func(s *simulation) {
					for i := range 200_000 {
						if isLong(s, i) {
							s.run("parse", s.between(20*µs, 200*µs))
						} else {
							s.runTiny("parse", 1)
						}
					}
					s.requirePercentiles(50, 90, 99, 99.9)
				})
			})
		}
	}
}

func (s *simulation) requirePercentiles(percents ...float64) {
	total, want := s.finalReading(), s.trueDurations()
	for _, percent := range percents {
		assert.InEpsilon(s.t, want.Percentile(percent), total.Durations.Percentile(percent), 0.1, "p%v", percent)
		assert.Equal(s.t, total.Durations.Percentile(percent), total.Named["parse"].Durations.Percentile(percent))
	}
	assert.InEpsilon(s.t, s.tasks, total.Durations.Total(), 0.1, "the weights add up to the count")
}

func TestADurationJoinsItsPhasesAndLeavesOutWaitsAndFutures(t *testing.T) {
	forSeeds(t, 4, 2, 0, func(s *simulation) {
		for range 40_000 {
			s.begin("parse")
			s.compute(300)
			s.nest(func() { s.compute(70) })
			s.compute(300)
			s.suspend(func() {
				if s.oneIn(200) {
					s.idle(ms, nil)
				}
				s.run("parse", 200)
			})
			s.compute(400)
			s.finish()
		}
		s.requirePercentiles(15, 50, 85, 99.9)
		got := s.read().Durations
		want := s.trueDurations()
		counts := map[int64]int64{}
		for highest, count := range want.Buckets() {
			counts[highest] = count
		}
		for highest, count := range got.Buckets() {
			require.Contains(s.t, counts, highest, "no task took this long")
			assert.InEpsilon(s.t, counts[highest], count, 0.15)
		}
		assert.EqualValues(s.t, 1000, got.Max())
	})
}

func TestLongTasksAfterTinyOnesDoNotAddUpInMax(t *testing.T) {
	forSeeds(t, 200, 1, 25, func(s *simulation) {
		long := s.between(ms, 30*ms)
		s.runTiny("parse", s.between(1000, 20_000))
		for range 40 {
			s.begin("parse")
			s.compute(long)
			s.finish()
		}
		assert.InEpsilon(s.t, long, s.finalReading().Durations.Max(), 0.05)
	})
}

func TestALongTaskAmongTinyOnesShowsInMax(t *testing.T) {
	tiny := func(s *simulation) func() { return func() { s.runTiny("parse", s.between(0, 50)) } }
	for shape, body := range map[string]func(s *simulation, long int64){
		"in one piece": (*simulation).compute,
		"as a future":  func(s *simulation, long int64) { s.nest(func() { s.compute(long) }) },
		"before a wait": func(s *simulation, long int64) {
			s.compute(long)
			s.suspend(tiny(s))
			s.compute(100)
		},
		"after a wait": func(s *simulation, long int64) {
			s.suspend(tiny(s))
			s.compute(long)
		},
		"around a future": func(s *simulation, long int64) {
			s.compute(long / 2)
			s.nest(func() { s.compute(100) })
			s.nest(func() { s.compute(100) })
			s.compute(long / 2)
		},
		"after a future that is nearly as long": func(s *simulation, long int64) {
			s.nest(func() { s.compute(long * 9 / 10) })
			s.compute(long)
		},
		"in short phases": func(s *simulation, long int64) {
			for range 100 {
				s.compute(long / 100)
				s.suspend(tiny(s))
			}
		},
		"until it is detached": func(s *simulation, long int64) {
			s.compute(long / 2)
			s.finishDetached(func(*fakeExternal) { s.compute(long / 2) })
		},
	} {
		t.Run(shape, func(t *testing.T) {
			forSeeds(t, 12, 1, 25, func(s *simulation) {
				long := s.between(20*ms, 200*ms)
				s.runTiny("parse", s.between(1000, 20_000))
				s.begin("parse")
				body(s, long)
				s.finish()
				s.runTiny("parse", 1000)
				total := s.finalReading()
				assert.InEpsilon(s.t, long, total.Durations.Max(), 0.05)
				assert.Equal(s.t, total.Durations.Max(), total.Named["parse"].Durations.Max())
			})
		})
	}
}

func TestBlockedTimeIsWithinATenth(t *testing.T) {
	for _, mix := range []struct {
		compute, block int64
		every          int
	}{{10 * µs, 10 * µs, 1}, {2 * µs, 100 * µs, 50}, {100 * µs, ms, 1}, {ms, 300 * µs, 1}, {5 * µs, 20 * ms, 2000}, {20 * ms, 20 * ms, 1}} {
		for _, parks := range []bool{true, false} {
			t.Run(fmt.Sprint(mix, " parks ", parks), func(t *testing.T) {
				forSeeds(t, 2, 1, 0, func(s *simulation) {
					for i := 1; min(s.times.Task, s.times.Blocked) < 600*ms; i++ { // some 1,500 samples of each
						s.begin("parse")
						if s.compute(mix.compute); i%mix.every == 0 {
							s.block(&s.worker.probe, mix.block, parks)
						}
						if s.finish(); i%100 == 0 {
							s.run("render", 50*µs)
						}
					}
					s.run("render", 50*µs)
					total := s.finalReading()
					assert.InEpsilon(s.t, s.times.Blocked, total.Blocked, 0.1, "blocked")
					assert.InEpsilon(s.t, s.named["parse"].Task, total.Named["parse"].Task, 0.1, "the rest")
					assert.Equal(s.t, s.named["render"].Task, total.Named["render"].Task, "a name that never blocks loses nothing")
				})
			})
		}
	}
}

func TestLentTimeIsDividedRightly(t *testing.T) {
	for _, readOften := range []bool{false, true} {
		t.Run(fmt.Sprint("read often ", readOften), func(t *testing.T) {
			forSeeds(t, 8, 1, 0, func(s *simulation) {
				e := s.beginExternal("parse", true, Phase{})
				var own, stoodIn, blocked, beside int64
				for range 12 {
					for _, kind := range s.random.Perm(4) {
						nanos, busy := s.between(100*ms, 400*ms), kind&1 != 0
						e.fake.isBlocked, e.fake.parked = kind&2 != 0, e.fake.parked || kind&2 != 0
						switch {
						case busy:
							s.run("render", nanos)
							if own += nanos; !e.fake.isBlocked {
								beside += nanos
							}
						case e.fake.isBlocked:
							s.idle(nanos, nil)
							blocked += nanos
						default:
							s.idle(nanos, nil)
							stoodIn += nanos
						}
						if readOften {
							s.read()
						}
					}
				}
				s.endExternal(e)
				s.tasks++
				total := s.finalReading()
				worker := s.latest.Workers[0]
				assert.InEpsilon(s.t, blocked, worker.Blocked, 0.1, "blocked while the worker was idle")
				assert.InEpsilon(s.t, stoodIn, worker.Task-own, 0.1, "running while it was idle")
				assert.InEpsilon(s.t, beside, s.latest.External.Task, 0.1, "running while it was busy")
				assert.InEpsilon(s.t, stoodIn+beside, total.Named["parse"].Task, 0.01)
				assert.Equal(s.t, total.Named["parse"].Task+own, total.Task, "no time is in two rows, or in none")
				assert.Zero(s.t, worker.NoWork)
			})
		})
	}
}

func TestWhatTwoTasksRanDoesNotCancelALaterBlock(t *testing.T) {
	forSeeds(t, 4, 1, 0, func(s *simulation) {
		s.sleep()
		tasks := []*fakeExternal{s.beginExternal("parse", true, Phase{}), s.beginExternal("parse", true, Phase{})}
		for _, blocked := range []bool{false, true} {
			for _, e := range tasks {
				e.fake.isBlocked, e.fake.parked = blocked, blocked
			}
			for range 20 {
				s.pass(100 * ms)
				s.ledger.Settle()
			}
		}
		s.read()
		assert.InEpsilon(s.t, 2000*ms, s.latest.Workers[0].Blocked, 0.05)
		for _, e := range slices.Backward(tasks) {
			s.endExternal(e)
		}
	})
}

func TestEachWaitingTaskIsChargedOneIdleWorker(t *testing.T) {
	const workers = 4
	for detached := range int64(7) {
		s := newSimulation(t, 0, workers, 0)
		s.sleep()
		var tasks []*fakeExternal
		for range detached {
			e := s.beginExternal("", true, Phase{})
			e.fake.isBlocked, e.fake.parked = true, true
			tasks = append(tasks, e)
		}
		plain := s.beginExternal("", false, Phase{})
		s.pass(1000 * ms)
		total := s.read()
		assert.Equal(t, min(detached, workers)*1000*ms, total.Blocked)
		assert.Equal(t, max(workers-detached, 0)*1000*ms, total.NoWork)
		assert.Equal(t, 1000*ms, s.latest.External.Task, "a plain goroutine stands in for no worker")
		for _, e := range append(tasks, plain) {
			s.endExternal(e)
		}
	}
}

func TestTheMeanWaitInTheQueueIsWithinATenth(t *testing.T) {
	forSeeds(t, 8, 1, 0, func(s *simulation) {
		var waited, tasks int64
		var stamps []Stamp
		var queuedAt []int64
		for burst := s.between(1, 3000); tasks < 300_000; stamps, queuedAt = stamps[:0], queuedAt[:0] {
			for range burst {
				stamps, queuedAt = append(stamps, s.worker.Stamp()), append(queuedAt, s.now)
				s.pass(200)
			}
			for i := range stamps {
				s.pass(1000)
				s.worker.Dequeue(&stamps[i], s.now)
				waited, tasks = waited+s.now-queuedAt[i], tasks+1
			}
		}
		total := s.read()
		assert.InEpsilon(s.t, tasks, total.Dequeued, 0.01)
		assert.InEpsilon(s.t, waited/tasks, total.QueueWait/float64(total.Dequeued), 0.1)
	})
}
