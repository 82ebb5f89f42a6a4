package lock_test

import (
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
)

func (p place) awaitReport(want string) {
	p.t.Helper()
	testenv.Await(p.t, "the report says "+want, func() bool { return strings.Contains(p.rt.Waits(), want) })
}

func TestAnEndedHolderIsReportedWithItsNameAndLine(t *testing.T) {
	type promoting struct{ lock.Mutex }
	embedded := new(promoting)
	embedded.SetName("left")
	read, written := lock.NewRWMutex("left"), lock.NewRWMutex("left")
	p := onWorkers(t, 1, sched.BindNone)
	for _, l := range []struct{ holder, waiter sync.Locker }{{embedded, embedded}, {read.RLocker(), read}, {written, written.RLocker()}} {
		var line string
		require.NoError(t, p.rt.Run(sched.WithName(t.Context(), "forgetful"), func(*sched.Task) error {
			line = nextLine()
			l.holder.Lock()
			return nil
		}))
		end := p.queue("/locks", 1, func(int) { l.waiter.Lock(); defer l.waiter.Unlock() })
		p.awaitReport(`held by a task "forgetful" that has ended; it locked at ` + line + "\n")
		l.holder.Unlock()
		end()
	}
}

func TestASecondRLockBehindAWriterIsACycle(t *testing.T) {
	for name, earlierReaders := range map[string]int{"": 0, "first reader": 0, "later reader": 2} {
		t.Run(name, func(t *testing.T) {
			if name == "" && goruntime.CurrentIfCheap() == 0 {
				t.Skip("in this build, a lock without a name does not know its reader")
			}
			p, rw := onWorkers(t, 1, sched.BindNone), lock.NewRWMutex(name)
			for range earlierReaders {
				rw.RLock()
			}
			var again lock.Event
			endReader := p.queue("/waits", 1, func(int) {
				rw.RLock()
				defer rw.RUnlock()
				assert.NoError(t, again.Wait(t.Context()))
				rw.RLock()
				defer rw.RUnlock()
			})
			for range earlierReaders {
				rw.RUnlock()
			}
			ctx, giveUp := impatient()
			endWriter := p.queue("/locks", 1, func(int) { assert.ErrorIs(t, rw.LockContext(ctx), errGaveUp) })
			p.awaitReport("waiting for RWMutex")
			again.Set()
			p.awaitReport("A cycle of 1 task")
			require.Regexp(t, `behind a writer at stuck_test.go:\d+, for .*\n  held by itself`, p.rt.Waits())
			giveUp()
			endWriter()
			endReader()
		})
	}
}
