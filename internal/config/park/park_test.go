package park

import (
	"runtime"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/spindle/spindle/internal/config/parts"
)

// On one P, a sleeper that kept its P would never be woken, and a collection would never end.
func TestEveryParkerKeepsAnEarlyWakeUpAndOrdersMemory(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	for _, candidate := range Part.Candidates {
		t.Run(candidate.Name, func(t *testing.T) {
			choice, err := Part.Choose(parts.Values{Part.Name: candidate.Name})
			if err != nil {
				t.Skip(err)
			}
			for _, procs := range []int{1, 2} {
				runtime.GOMAXPROCS(procs)
				ping, pong, turns := choice.Value(), choice.Value(), 0
				ping.Wake()
				var other sync.WaitGroup
				other.Go(func() {
					runtime.LockOSThread()
					defer runtime.UnlockOSThread()
					for range 201 {
						ping.Wait()
						turns++
						pong.Wake()
					}
				})
				for round := range 200 {
					pong.Wait()
					assert.Equal(t, round+1, turns)
					if round%50 == 0 {
						runtime.GC()
					}
					ping.Wake()
				}
				other.Wait()
			}
		})
	}
}
