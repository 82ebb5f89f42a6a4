package main

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestAShareErrorIsThatOfTheWorstSecond(t *testing.T) {
	// Each round of a schedule is some milliseconds of the heavy class, then some of the light.
	schedule := func(rounds, ofHeavy, ofLight int) (heavy, light []stint) {
		for at := range rounds * (ofHeavy + ofLight) {
			s := stint{from: time.Duration(at) * time.Millisecond, to: time.Duration(at+1) * time.Millisecond, steps: 1000}
			if at%(ofHeavy+ofLight) < ofHeavy {
				heavy = append(heavy, s)
			} else {
				light = append(light, s)
			}
		}
		return heavy, light
	}
	assert.InDelta(t, 0, worstShareError(schedule(400, 3, 1)), 1e-9)
	assert.InDelta(t, 2.0/3, worstShareError(schedule(800, 1, 1)), 1e-9)
	assert.Greater(t, worstShareError(schedule(4, 600, 200)), 0.3, "right in the long run, but not in every second")
}
