package sched_test

import (
	"context"
	"errors"
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

// A cue orders tasks in time without the race detector's knowing, so that only
// the primitive under test can order their memory.
type cue struct{ given bool }

//go:norace
//go:noinline
func (c *cue) give() { c.given = true }

//go:norace
//go:noinline
func (c *cue) wasGiven() bool { return c.given }

// await keeps the worker. It makes no call that the detector records, for those
// would push the caller's last write out of its history, and the race would be lost.
//
//go:norace
//go:noinline
func (c *cue) await() {
	for !c.wasGiven() {
		runtime.Gosched()
	}
}

// A parcel is plain memory that one task writes and another reads.
type parcel struct{ filled int }

//go:noinline
func (p *parcel) fill() { p.filled++ }

//go:noinline
func (p *parcel) count() int { return p.filled }

// overlapping returns a function for each of two tasks, which holds its worker
// until the other has come too.
func overlapping() (attend func(i int)) {
	var here [2]cue
	return func(i int) {
		here[i].give()
		here[1-i].await()
	}
}

// A handOver is the two sides of a primitive. The sender prepares, writes and
// sends. The receiver receives and reads.
type handOver struct{ prepare, send, receive func() }

// perform runs the two sides on two workers. A late receiver takes the primitive's
// fast path, and an early one is suspended in it.
func (h handOver) perform(t *testing.T, rt *sched.Runtime, early bool) {
	t.Helper()
	var p parcel
	var receiving, sent, read cue
	attend := overlapping()
	run(t, rt, func(task *sched.Task) {
		task.Apply(func(*sched.Task) {
			attend(1)
			if !early {
				sent.await()
			}
			receiving.give()
			h.receive()
			assert.Equal(t, 1, p.count())
			read.give()
		})
		if h.prepare != nil {
			h.prepare()
		}
		attend(0)
		if early {
			receiving.await()
			awaitSuspended(t, rt, 1)
		}
		p.fill()
		h.send()
		sent.give()
		read.await()
	})
}

// twoAtOnce holds the ways to run body(0) and body(1) side by side, and wait for both.
var twoAtOnce = map[string]func(t *sched.Task, body func(i int)) error{
	"Run": func(t *sched.Task, body func(int)) error {
		return sched.Run(t.Context(), func(t *sched.Task) error {
			t.Apply(func(*sched.Task) { body(0) })
			sched.Apply(t, func(_ *sched.Task, i int) { body(i) }, 1)
			return nil
		})
	},
	"Fork": func(t *sched.Task, body func(int)) error {
		sched.Fork(t, func(_ *sched.Task, i int) int { body(i); return i }, 0, 1)
		return nil
	},
	"Join": func(t *sched.Task, body func(int)) error {
		sched.Join(t, func(*sched.Task) { body(0) }, func(*sched.Task) { body(1) })
		return nil
	},
	"TryJoin": func(t *sched.Task, body func(int)) error {
		return sched.TryJoin(t, func(*sched.Task) error { body(0); return nil }, func(*sched.Task) error { body(1); return nil })
	},
	"Async": func(t *sched.Task, body func(int)) error {
		other := sched.Async(t, func(*sched.Task) (int, error) { body(1); return 0, nil })
		body(0)
		_, err := other.Get(t.Context())
		return err
	},
	"Then and WhenAll": func(t *sched.Task, body func(int)) error {
		start := sched.NewPromise[int]()
		then := func(i int) *sched.Future[int] {
			return sched.Then(t, start.Future(), func(*sched.Task, int) (int, error) { body(i); return i, nil })
		}
		both := sched.WhenAll(then(0), then(1))
		start.Fulfil(0, nil)
		_, err := both.Get(t.Context())
		return err
	},
	"For": func(t *sched.Task, body func(int)) error { return par.For(t.Context(), 2, body) },
	"Range": func(t *sched.Task, body func(int)) error {
		return par.Range(t.Context(), 2, func(lo, _ int) { body(lo) }, par.Grain(1))
	},
	"Map": func(t *sched.Task, body func(int)) error {
		_, err := par.Map(t.Context(), []int{0, 1}, func(i int) int { body(i); return i })
		return err
	},
	"Group": func(t *sched.Task, body func(int)) error {
		group, _ := par.WithContext(t.Context())
		group.Go(func() error { body(0); return nil })
		group.Go(func() error { body(1); return nil })
		return group.Wait()
	},
	"WaitGroup.Go": func(_ *sched.Task, body func(int)) error {
		var group lock.WaitGroup
		group.Go(func() { body(0) })
		group.Go(func() { body(1) })
		group.Wait()
		return nil
	},
}

func TestTheRaceDetectorFindsAUsersRace(t *testing.T) {
	if !testenv.Race() {
		t.Skip("needs -race")
	}
	expectRace := func(t *testing.T, bind sched.Binding, frames []string, program func(*sched.Runtime)) {
		t.Helper()
		outcome := testenv.NewChild(t, func() { program(open(t, 2, sched.Bind(bind))) }).Outcome(t)
		require.Equal(t, 66, outcome.Status, outcome.Stderr)
		require.Contains(t, outcome.Stderr, "Found 1 data race")
		for _, frame := range frames {
			require.Regexp(t, `by goroutine \d+:\n\s+\S+\(\*parcel\)\.`+frame, outcome.Stderr)
		}
	}
	for _, bind := range []sched.Binding{sched.BindScatter, sched.BindNone} {
		// These also show that the two tests below can fail.
		t.Run(string(bind)+"/no primitive", func(t *testing.T) {
			expectRace(t, bind, []string{"fill", "count"}, func(rt *sched.Runtime) {
				handOver{send: func() {}, receive: func() {}}.perform(t, rt, false)
			})
		})
		for name, both := range twoAtOnce {
			t.Run(string(bind)+"/"+name, func(t *testing.T) {
				expectRace(t, bind, []string{"fill"}, fillTwice(t, both, 0))
			})
		}
	}
	t.Run("a task held up", func(t *testing.T) {
		expectRace(t, sched.BindNone, []string{"fill"}, fillTwice(t, twoAtOnce["Run"], 400_000))
	})
}

// fillTwice is a program whose two tasks write one parcel, in turn but unordered.
// The second yields its thread so many times first, as if the CPU were taken.
func fillTwice(t *testing.T, both func(*sched.Task, func(int)) error, yields int) func(*sched.Runtime) {
	return func(rt *sched.Runtime) {
		var p parcel
		attend, leave := overlapping(), overlapping()
		run(t, rt, func(task *sched.Task) {
			task.Fail(both(task, func(i int) {
				if attend(i); i == 0 {
					p.fill()
					leave(i)
					return
				}
				for range yields {
					runtime.Gosched()
				}
				leave(i)
				p.fill()
			}))
		})
	}
}

func TestSpawningAndJoiningOrderMemory(t *testing.T) {
	for name, both := range twoAtOnce {
		t.Run(name, func(t *testing.T) {
			pinnedOrNot(t, 2, func(t *testing.T, rt *sched.Runtime) {
				var parcels [2]parcel
				fillBoth := func() { parcels[0].fill(); parcels[1].fill() }
				attend := overlapping()
				fillBoth()
				run(t, rt, func(task *sched.Task) {
					fillBoth()
					task.Fail(both(task, func(i int) {
						attend(i)
						parcels[i].fill()
					}))
					fillBoth()
				})
				require.Equal(t, [2]parcel{{4}, {4}}, parcels)
			})
		})
	}
}

func TestWaitingOrdersMemory(t *testing.T) {
	ctx := context.Background()
	ok := func(err error) { assert.NoError(t, err) }
	between := func(sender, receiver sync.Locker) handOver {
		return handOver{sender.Lock, sender.Unlock, receiver.Lock}
	}
	overChan := func(capacity int) handOver {
		c := lock.NewChan[int](capacity)
		return handOver{nil, func() { ok(c.Send(ctx, 1)) }, func() { _, err := c.Receive(ctx); ok(err) }}
	}
	cases := map[string]func() handOver{
		"Mutex":                     func() handOver { m := new(lock.Mutex); return between(m, m) },
		"named Mutex":               func() handOver { m := lock.NewMutex("parcel"); return between(m, m) },
		"RWMutex, writer to writer": func() handOver { m := new(lock.RWMutex); return between(m, m) },
		"RWMutex, writer to reader": func() handOver { m := new(lock.RWMutex); return between(m, m.RLocker()) },
		"RWMutex, reader to writer": func() handOver { m := new(lock.RWMutex); return between(m.RLocker(), m) },
		"Semaphore": func() handOver {
			s := lock.NewSemaphore(1)
			acquire := func() { ok(s.Acquire(ctx, 1)) }
			return handOver{acquire, func() { s.Release(1) }, acquire}
		},
		"Event": func() handOver {
			e := new(lock.Event)
			return handOver{nil, e.Set, func() { ok(e.Wait(ctx)) }}
		},
		"Latch": func() handOver {
			l := lock.NewLatch(1)
			return handOver{nil, l.CountDown, func() { ok(l.Wait(ctx)) }}
		},
		"WaitGroup": func() handOver {
			g := new(lock.WaitGroup)
			g.Add(1)
			return handOver{nil, g.Done, g.Wait}
		},
		"Chan": func() handOver { return overChan(1) },
		"Chan, closed": func() handOver {
			c := lock.NewChan[int](0)
			return handOver{nil, c.Close, func() { _, err := c.Receive(ctx); assert.Error(t, err) }}
		},
		"Chan, receiver to sender": func() handOver {
			h := overChan(1)
			return handOver{h.send, h.receive, h.send}
		},
		"Promise": func() handOver {
			p := sched.NewPromise[int]()
			return handOver{nil, func() { p.Fulfil(0, nil) }, func() { _, err := p.Future().Get(ctx); ok(err) }}
		},
		"WhenAny": func() handOver {
			p := sched.NewPromise[int]()
			first := sched.WhenAny(p.Future())
			return handOver{nil, func() { p.Fulfil(0, nil) }, func() { _, err := first.Get(ctx); ok(err) }}
		},
	}
	// With these, the receiver must come first.
	meetings := map[string]func() handOver{
		"Chan, unbuffered": func() handOver { return overChan(0) },
		"Barrier": func() handOver {
			b := lock.NewBarrier(2)
			wait := func() { ok(b.Wait(ctx)) }
			return handOver{nil, wait, wait}
		},
		"Cond": func() handOver {
			c := lock.NewCond(new(lock.Mutex))
			return handOver{nil, c.Signal, func() { c.L.Lock(); c.Wait() }}
		},
	}
	check := func(name string, early bool, build func() handOver) {
		t.Run(name, func(t *testing.T) {
			pinnedOrNot(t, 2, func(t *testing.T, rt *sched.Runtime) { build().perform(t, rt, early) })
		})
	}
	for name, build := range cases {
		check(name+", at once", false, build)
		check(name+", after a wait", true, build)
	}
	for name, build := range meetings {
		check(name, true, build)
	}
}

func TestOnceOrdersMemory(t *testing.T) {
	pinnedOrNot(t, 2, func(t *testing.T, rt *sched.Runtime) {
		for _, late := range []bool{false, true} {
			var once lock.Once
			var p parcel
			var done cue
			attend, leave := overlapping(), overlapping()
			run(t, rt, func(task *sched.Task) {
				task.Fail(par.For(task.Context(), 2, func(i int) {
					if attend(i); late && i == 1 {
						done.await()
					}
					once.Do(func() { runtime.Gosched(); p.fill() })
					done.give()
					assert.Equal(t, 1, p.count())
					leave(i)
				}))
			})
		}
	})
}

func TestCallsAcrossTheRuntimesEdgeOrderMemory(t *testing.T) {
	pinnedOrNot(t, 2, func(t *testing.T, rt *sched.Runtime) {
		var p parcel
		p.fill()
		require.NoError(t, errors.Join(rt.Apply(func(task *sched.Task) {
			p.fill()
			task.Fail(sched.Blocking(task.Context(), func() error { p.fill(); return nil }))
			p.fill()
		}), rt.Close()))
		require.Equal(t, 4, p.count())
	})
}
