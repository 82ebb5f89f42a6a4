package text

// This file helps an error message say what was typed and what was
// probably meant.

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/agnivade/levenshtein"
)

// significant is how many bytes of a text are compared or quoted. It bounds
// the cost of a suggestion and the length of a message.
const significant = 120

// Nearest returns the candidate most like typed, or "" if there is none. One
// that contains typed beats one that does not, case is ignored, and the first
// of equals wins.
func Nearest(typed string, candidates []string) string {
	typed = fold(typed)
	nearest, least := "", math.MaxInt
	for _, candidate := range candidates {
		folded := fold(candidate)
		distance := levenshtein.ComputeDistance(typed, folded)
		if !strings.Contains(folded, typed) {
			distance += significant
		}
		if distance < least {
			nearest, least = candidate, distance
		}
	}
	return nearest
}

// NoSuch returns the error for a name that is none of a few choices.
func NoSuch(what, typed string, choices []string) error {
	return fmt.Errorf("there is no %s %s; the nearest is %s (of %s)", what, Quote(typed), Nearest(typed, choices), strings.Join(choices, ", "))
}

func fold(text string) string { return strings.ToLower(text[:min(len(text), significant)]) }

// Quote returns text in quotes, on one line, and cut short if it is long.
func Quote(text string) string {
	if len(text) > significant {
		return strconv.Quote(text[:significant]) + "..."
	}
	return strconv.Quote(text)
}
