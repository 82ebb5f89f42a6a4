package main

import (
	"math"
	"slices"
)

// median returns NaN for no values.
func median(values []float64) float64 {
	n := len(values)
	if n == 0 {
		return math.NaN()
	}
	sorted := slices.Sorted(slices.Values(values))
	return (sorted[(n-1)/2] + sorted[n/2]) / 2
}

// mean returns NaN for no values.
func mean(values []float64) float64 {
	var sum float64
	for _, v := range values {
		sum += v
	}
	return sum / float64(len(values))
}

// highest returns NaN for no values.
func highest(values []float64) float64 {
	if len(values) == 0 {
		return math.NaN()
	}
	return slices.Max(values)
}

// spread returns the range as a percentage of the median. One value has no
// spread to speak of, so that gives NaN rather than a reassuring zero.
func spread(values []float64) float64 {
	if len(values) < 2 {
		return math.NaN()
	}
	return 100 * (slices.Max(values) - slices.Min(values)) / median(values)
}
