package main

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestStatistics(t *testing.T) {
	assert.Equal(t, "2.00", number(median([]float64{9, 1, 2}), ""))
	assert.Equal(t, "2.50", number(median([]float64{9, 1, 2, 3}), ""))
	assert.Equal(t, "30.0%", number(spread([]float64{12, 9, 10}), "%"))
	assert.Equal(t, "1234", number(highest([]float64{1, 1234}), ""))
	for _, unknown := range []float64{median(nil), highest(nil), spread([]float64{1})} {
		assert.Equal(t, blank, number(unknown, ""))
	}
}
