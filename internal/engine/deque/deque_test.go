package deque

import (
	"runtime"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/require"
	"pgregory.net/rapid"
)

func steal(top Top[int]) *int {
	if oldest, count := top.Look(); count > 0 {
		return top.Steal(oldest)
	}
	return nil
}

func TestBehavesLikeASlice(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var d Deque[int]
		d.Init(rapid.SampledFrom([]int{1, 2, 4}).Draw(t, "capacity"))
		var model []*int
		push := func(*rapid.T) {
			item := new(int)
			d.Push(item)
			model = append(model, item)
		}
		t.Repeat(map[string]func(*rapid.T){
			"push":       push,
			"push twice": func(t *rapid.T) { push(t); push(t) },
			"trim":       func(*rapid.T) { d.Trim() },
			"pop": func(t *rapid.T) {
				var want *int
				if last := len(model) - 1; last >= 0 {
					want, model = model[last], model[:last]
				}
				require.Same(t, want, d.Pop())
			},
			"extract": func(t *rapid.T) {
				require.False(t, d.Extract(new(int)))
				if len(model) > 0 {
					i := rapid.IntRange(0, len(model)-1).Draw(t, "item")
					reachable := i == 0 || len(model)-i <= 64
					require.Equal(t, reachable, d.Extract(model[i]))
					if last := len(model) - 1; i == 0 {
						model = model[1:]
					} else if reachable {
						model[i] = model[last]
						model = model[:last]
					}
				}
			},
			"steal": func(t *rapid.T) {
				var want *int
				if len(model) > 0 {
					want, model = model[0], model[1:]
				}
				require.Same(t, want, steal(d.Top()))
			},
			"": func(t *rapid.T) {
				_, count := d.Top().Look()
				require.EqualValues(t, len(model), count)
			},
		})
	})
}

func TestEveryItemIsTakenOnce(t *testing.T) {
	const items = 200_000
	for name, tc := range map[string]struct{ thieves, capacity, burst int }{
		"fight for the last item":     {1, 1, 1},
		"fight for the last but one":  {2, 2, 2},
		"wrap under a crowd":          {7, 4, 3},
		"grow and shrink under theft": {3, 1, 100},
	} {
		t.Run(name, func(t *testing.T) {
			var (
				d       Deque[int]
				taken   = make([]atomic.Int32, items)
				done    atomic.Bool
				thieves sync.WaitGroup
			)
			d.Init(tc.capacity)
			for range tc.thieves {
				thieves.Go(func() {
					for !done.Load() {
						if item := steal(d.Top()); item != nil {
							taken[*item].Add(1)
						} else {
							runtime.Gosched()
						}
					}
				})
			}
			for next := 0; next < items; d.Trim() {
				var burst []*int
				for end := min(next+tc.burst, items); next < end; next++ {
					burst = append(burst, new(next))
					d.Push(burst[len(burst)-1])
				}
				if item := burst[next/7%len(burst)]; next%2 == 0 && d.Extract(item) {
					taken[*item].Add(1)
				}
				for item := d.Pop(); item != nil; item = d.Pop() {
					taken[*item].Add(1)
				}
			}
			done.Store(true)
			thieves.Wait()
			for i := range taken {
				if n := taken[i].Load(); n != 1 {
					t.Fatalf("item %d was taken %d times, want once", i, n)
				}
			}
		})
	}
}

func TestTrimForgetsStolenItemsAndShrinks(t *testing.T) {
	for _, pushes := range []int{3, 100} {
		var d Deque[int]
		d.Init(4)
		for i := range pushes {
			d.Push(&i)
		}
		for steal(d.Top()) != nil {
			continue
		}
		d.Trim()
		require.Len(t, d.ring, 4)
		for i := range d.ring {
			require.Nil(t, d.ring[i].Load())
		}
	}
}
