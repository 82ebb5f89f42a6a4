package lock_test

import (
	"regexp"
	"runtime"
	"runtime/pprof"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/testing/testenv"
	"github.com/spindle/spindle/lock"
)

//go:noinline
func unlockForTheProfile(l sync.Locker) { l.Unlock() }

//go:noinline
func lockForTheProfile(l sync.Locker) { l.Lock() }

// profiledWait returns what one of Go's profiles charges to a function of this package.
func profiledWait(t *testing.T, profile, function string) (total time.Duration) {
	var text strings.Builder
	require.NoError(t, pprof.Lookup(profile).WriteTo(&text, 1))
	perSecond, err := strconv.ParseFloat(regexp.MustCompile(`cycles/second=(\d+)`).FindStringSubmatch(text.String())[1], 64)
	require.NoError(t, err)
	for _, record := range regexp.MustCompile(`(?m)^(\d+) \d+ @.*\n(?:#.*\n)*`).FindAllStringSubmatch(text.String(), -1) {
		if strings.Contains(record[0], "lock_test."+function) && !strings.Contains(record[0], "\tsync.(*Mutex)") {
			cycles, err := strconv.ParseFloat(record[1], 64)
			require.NoError(t, err)
			total += time.Duration(cycles / perSecond * float64(time.Second))
		}
	}
	return total
}

func TestWaitsAreInGosMutexProfile(t *testing.T) {
	if !goruntime.MutexProfiled {
		t.Skip("this build cannot add to Go's mutex profile")
	}
	defer runtime.SetMutexProfileFraction(runtime.SetMutexProfileFraction(1))
	everywhere(t, func(t *testing.T, p place) {
		for _, l := range []sync.Locker{lock.NewMutex("profiled"), lock.NewRWMutex("profiled")} {
			before, gained := profiledWait(t, "mutex", "unlockForTheProfile"), watch(t)
			l.Lock()
			end := p.queue("/locks", 3, func(int) { l.Lock(); defer l.Unlock() })
			time.Sleep(time.Millisecond)
			waitedBefore := gained("/locks/time/wait")
			unlockForTheProfile(l)
			end()
			got := float64(profiledWait(t, "mutex", "unlockForTheProfile") - before)
			require.Greater(t, got, 0.9*float64(waitedBefore), "%T", l)
			require.Less(t, got, 1.1*float64(gained("/locks/time/wait")), "%T", l)
		}
	})
}

func TestWaitsAreInGosBlockProfile(t *testing.T) {
	if !goruntime.BlockProfiled {
		t.Skip("this build cannot add to Go's block profile")
	}
	runtime.SetBlockProfileRate(1)
	defer runtime.SetBlockProfileRate(0)
	onEveryRuntime(t, func(t *testing.T, p place) {
		l := lock.NewMutex("profiled")
		before, began := profiledWait(t, "block", "lockForTheProfile"), time.Now()
		l.Lock()
		end := p.queue("/locks", 1, func(int) { lockForTheProfile(l); l.Unlock() })
		testenv.Await(t, "the task is suspended", func() bool {
			return testenv.Value(t, p.rt.Snapshot(), "/threads/count/instantaneous/suspended") > 0
		})
		suspended := time.Now()
		time.Sleep(time.Millisecond)
		least := time.Since(suspended)
		l.Unlock()
		end()
		got := float64(profiledWait(t, "block", "lockForTheProfile") - before)
		require.Greater(t, got, 0.9*float64(least))
		require.Less(t, got, 1.1*float64(time.Since(began)))
	})
}
