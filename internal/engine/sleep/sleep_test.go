package sleep

import (
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Each round publishes one item for every worker, and a worker that has taken one
// stays busy until all have. So one lost wake-up stops the round.
func TestNoWakeUpIsLost(t *testing.T) {
	for _, workers := range []int{1, 2, 3, 8} {
		t.Run(fmt.Sprint(workers, " workers"), func(t *testing.T) {
			var (
				g       Group
				queued  atomic.Int32
				stopped atomic.Bool
				all     sync.WaitGroup
				took    = make(chan struct{})
				release = make(chan struct{})
			)
			hasWork := func() bool {
				found := queued.Load() > 0 || stopped.Load()
				runtime.Gosched() // widens the window after the look
				return found
			}
			take := func() bool {
				n := queued.Load()
				return n > 0 && queued.CompareAndSwap(n, n-1)
			}
			for range workers {
				all.Go(func() {
					for s := NewSleeper(); ; <-release {
						g.BeginSearch()
						for !take() && !stopped.Load() {
							runtime.Gosched()
							g.Sleep(s, hasWork)
						}
						g.EndSearch(hasWork)
						if stopped.Load() {
							return
						}
						took <- struct{}{}
					}
				})
			}
			deadline := time.After(time.Minute)
			for round := range 40_000 / workers {
				for range workers {
					queued.Add(1)
					g.Notify()
				}
				for range workers {
					select {
					case <-took:
					case <-deadline:
						t.Fatalf("round %d: %d items are queued, counts are %#x", round, queued.Load(), g.counts.Load())
					}
				}
				for range workers {
					release <- struct{}{}
				}
				for range round % 4 {
					runtime.Gosched()
				}
			}
			stopped.Store(true)
			g.Notify()
			all.Wait()
			require.Zero(t, g.counts.Load())
		})
	}
}

func TestABurstWakesOneWorker(t *testing.T) {
	var g Group
	asleep, woken := make(chan struct{}), make(chan struct{}, 2)
	for range 2 {
		go func() {
			g.BeginSearch()
			g.Sleep(NewSleeper(), func() bool { asleep <- struct{}{}; return false })
			woken <- struct{}{}
		}()
		<-asleep
	}
	for range 100 {
		g.Notify()
	}
	<-woken
	require.EqualValues(t, oneSearching+oneAsleep, g.counts.Load())
	g.EndSearch(func() bool { return true })
	<-woken
}
