package main

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
)

func TestGrainNamesTheShortestTaskThatReachesEachMark(t *testing.T) {
	at := func(length string, ours, slow time.Duration) *result {
		return &result{
			benchCase: benchCase{Name: "grain/" + length},
			Rows:      []*row{took(serialName, 1, 1800), took("ours", 2, ours), took("slow", 2, slow)},
		}
	}
	text := formatGrain([]*result{at("10ns", 9000, 9000), at("1µs", 1800, 9000), at("1ms", 1000, 1500)}, []int{2})
	words := strings.Join(strings.Fields(text), " ")
	assert.Contains(t, words, "ours 10.0% 50.0% 90.0% 1us 1ms")
	assert.Contains(t, words, "slow 10.0% 10.0% 60.0% 1ms -")
}
