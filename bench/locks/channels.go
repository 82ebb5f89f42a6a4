package main

import (
	"context"
	"fmt"
	"log"
	"regexp"
	"time"

	"github.com/spindle/spindle/lock"
)

// compareChannels passes values along a chain of tasks.
func compareChannels(wanted *regexp.Regexp) {
	for _, s := range []setting{{tasks: true, workers: 1}, {tasks: true, workers: 2}} {
		for _, c := range []chain{{2, 0, 1000}, {2, 64, 20_000}, {8, 0, 300}, {8, 64, 5000}} {
			if row := fmt.Sprintf("chan %v, %d stages, buffer %d", s, c.stages, c.buffer); wanted.MatchString(row) {
				s.with(func(s setting) {
					ratio, base := compare(func() time.Duration { return c.onChan(s) }, func() time.Duration { return c.onGoChannel(s) })
					fmt.Printf("%-52s%8.2f  lock.Chan over Go's channel, which takes %v a hop\n", row, ratio, base/time.Duration(c.values*(c.stages-1)))
				})
			}
		}
	}
}

type chain struct{ stages, buffer, values int }

func (c chain) checkSum(sum int) {
	if want := c.values * (c.values - 1) / 2; sum != want {
		log.Fatalf("the values add up to %d, not %d", sum, want)
	}
}

func (c chain) onGoChannel(s setting) time.Duration {
	links := make([]chan int, c.stages-1)
	for i := range links {
		links[i] = make(chan int, c.buffer)
	}
	return s.time(c.stages, func(stage int) {
		switch sum := 0; stage {
		case 0:
			for value := range c.values {
				links[0] <- value
			}
			close(links[0])
		case len(links):
			for value := range links[stage-1] {
				sum += value
			}
			c.checkSum(sum)
		default:
			for value := range links[stage-1] {
				links[stage] <- value
			}
			close(links[stage])
		}
	})
}

func (c chain) onChan(s setting) time.Duration {
	ctx, links := context.Background(), make([]*lock.Chan[int], c.stages-1)
	for i := range links {
		links[i] = lock.NewChan[int](c.buffer, "link")
	}
	return s.time(c.stages, func(stage int) {
		switch sum := 0; stage {
		case 0:
			for value := range c.values {
				check(links[0].Send(ctx, value))
			}
			links[0].Close()
		case len(links):
			for value := range links[stage-1].All(ctx) {
				sum += value
			}
			c.checkSum(sum)
		default:
			for value := range links[stage-1].All(ctx) {
				check(links[stage].Send(ctx, value))
			}
			links[stage].Close()
		}
	})
}
