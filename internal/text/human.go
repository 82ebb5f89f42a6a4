package text

// This file writes figures as reports show them to people.

import "fmt"

// Duration gives three digits, in the unit that suits.
func Duration(seconds float64) string {
	value, unit := seconds, "s"
	for _, smaller := range []string{"ms", "µs", "ns"} {
		if value > 0 && value < 0.9995 {
			value, unit = value*1000, smaller
		}
	}
	if value >= 100 {
		return fmt.Sprintf("%.0f %s", value, unit)
	}
	return fmt.Sprintf("%.3g %s", value, unit)
}

// Percent gives a share from 0 to 1 in whole percent.
func Percent(share float64) string { return fmt.Sprintf("%.0f%%", 100*share) }

// Count gives n and the noun, with an s unless n is 1.
func Count(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}
