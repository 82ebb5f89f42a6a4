package lock_test

import (
	"context"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/lock"
)

// An obstacle is something that makes one caller wait until it is lifted.
type obstacle struct {
	object  string // where it reports
	setName func(string)
	wait    func(context.Context) error
	lift    func()
}

// obstacles has a fresh one of every kind whose wait takes a context.
func obstacles() map[string]obstacle {
	mu, written, read, sem := new(lock.Mutex), new(lock.RWMutex), new(lock.RWMutex), lock.NewSemaphore(2)
	mu.Lock()
	written.Lock()
	read.RLock()
	rewritten := new(lock.RWMutex)
	rewritten.Lock()
	sem.TryAcquire(1)
	event, wg, latch := new(lock.Event), new(lock.WaitGroup), lock.NewLatch(1)
	wg.Add(1)
	full, empty := lock.NewChan[int](1), lock.NewChan[int](1)
	full.TrySend(0)
	return map[string]obstacle{
		"mutex":       {"/locks", mu.SetName, mu.LockContext, mu.Unlock},
		"reader":      {"/locks", written.SetName, written.RLockContext, written.Unlock},
		"writer":      {"/locks", read.SetName, read.LockContext, read.RUnlock},
		"next writer": {"/locks", rewritten.SetName, rewritten.LockContext, rewritten.Unlock},
		"semaphore":   {"/locks", sem.SetName, func(ctx context.Context) error { return sem.Acquire(ctx, 2) }, func() { sem.Release(1) }},
		"event":       {"/waits", event.SetName, event.Wait, event.Set},
		"wait group":  {"/waits", wg.SetName, wg.WaitContext, wg.Done},
		"latch":       {"/waits", latch.SetName, latch.Wait, latch.CountDown},
		"sender":      {"/waits", full.SetName, func(ctx context.Context) error { return full.Send(ctx, 1) }, func() { _, _ = full.TryReceive() }},
		"receiver": {"/waits", empty.SetName, func(ctx context.Context) error {
			_, err := empty.Receive(ctx)
			return err
		}, func() { empty.TrySend(1) }},
	}
}

func TestAContextEndsAWaitAndThenNothingIsTaken(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		for name, o := range obstacles() {
			ctx, giveUp := impatient()
			end := p.queue(o.object, 3, func(int) { assert.ErrorIs(t, o.wait(ctx), errGaveUp, name) })
			giveUp()
			end()
			require.ErrorIs(t, o.wait(ctx), errGaveUp, name)
			o.lift()
			if o.takes(name) {
				require.ErrorIs(t, o.wait(ctx), errGaveUp, "%s: it is free, but the context is done", name)
				ctx = t.Context()
			}
			require.NoError(t, o.wait(ctx), name)
		}
	})
}

// takes reports whether a wait that succeeds has taken or sent something.
func (o obstacle) takes(name string) bool {
	return o.object == "/locks" || name == "sender" || name == "receiver"
}

func TestAWaiterCancelledJustBeforeItsTurnTakesNothing(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		for name, o := range obstacles() {
			if !o.takes(name) {
				continue
			}
			ctx, giveUp := impatient()
			gained := watch(t)
			end := p.queue(o.object, 1, func(int) { assert.ErrorIs(t, o.wait(ctx), errGaveUp, name) })
			giveUp()
			o.lift()
			end()
			require.Zero(t, gained("/locks/count/acquired"), name)
			require.NoError(t, o.wait(t.Context()), name)
		}
	})
}

func TestCancellationRacesWithTheWakeUp(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		for range testenv.Scaled(30) {
			for name, o := range obstacles() {
				ctx, giveUp := impatient()
				var err error
				p.parallel(3, func(i int) { []func(){giveUp, o.lift, func() { err = o.wait(ctx) }}[i]() })
				if err != nil {
					require.ErrorIs(t, err, errGaveUp, name)
					require.NoError(t, o.wait(t.Context()), "%s: a waiter that gave up took something with it", name)
				}
			}
		}
	})
}

// fleeting returns a context that ends within some microseconds or, for one
// call in four, never: such a waiter hangs if another loses a wake-up.
func fleeting(random *rand.Rand) (context.Context, context.CancelFunc) {
	if random.IntN(4) == 0 {
		return context.WithCancel(context.Background())
	}
	return context.WithTimeout(context.Background(), time.Duration(random.IntN(100))*time.Microsecond)
}

func TestLocksExcludeWhileWaitersComeAndGo(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		mu, rw, sem := lock.NewMutex("restless"), new(lock.RWMutex), lock.NewSemaphore(3)
		rw.SetName("restless")
		sem.SetName("restless")
		for _, l := range []struct {
			acquire func(context.Context) error
			release func()
		}{
			{mu.LockContext, mu.Unlock},
			{rw.LockContext, rw.Unlock},
			{func(ctx context.Context) error { return sem.Acquire(ctx, 2) }, func() { sem.Release(2) }},
		} {
			gained, count := watch(t), int64(0)
			var successes atomic.Int64
			p.parallel(10, func(i int) {
				random := rand.New(rand.NewPCG(1, uint64(i)))
				for range 10 + testenv.Scaled(30) {
					ctx, cancel := fleeting(random)
					if l.acquire(ctx) == nil {
						seen := count
						p.parallel(random.IntN(2), func(int) { testenv.Burn(10 * time.Microsecond) })
						count = seen + 1
						l.release()
						successes.Add(1)
					}
					cancel()
				}
			})
			require.Equal(t, successes.Load(), count)
			require.Equal(t, count, gained("/locks/count/acquired@restless"))
			require.LessOrEqual(t, gained("/locks/count/contended@restless"), count)
			require.NoError(t, l.acquire(t.Context()), "it is free")
			l.release()
		}
	})
}

func TestNoValueIsLostOrDoubledWhileWaitersComeAndGo(t *testing.T) {
	everywhere(t, func(t *testing.T, p place) {
		const pairs, each = 4, 100
		var ch lock.Chan[int]
		var arrivals [pairs * each]int
		p.parallel(2*pairs, func(i int) {
			random := rand.New(rand.NewPCG(2, uint64(i)))
			for done := 0; done < each; {
				ctx, cancel := fleeting(random)
				if i < pairs {
					if ch.Send(ctx, i*each+done) == nil {
						done++
					}
				} else if n, err := ch.Receive(ctx); err == nil {
					arrivals[n]++
					done++
				}
				cancel()
			}
		})
		require.Equal(t, slices.Repeat([]int{1}, len(arrivals)), arrivals[:])
	})
}

func TestAWaitLetsABubblesClockAdvance(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for name, o := range obstacles() {
			ctx, cancel := context.WithTimeout(t.Context(), time.Hour)
			assert.ErrorIs(t, o.wait(ctx), context.DeadlineExceeded, name)
			cancel()
		}
	})
}
