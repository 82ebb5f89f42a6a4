package main

import (
	"context"
	"os"
	"strings"
	"unicode"

	"github.com/spindle/spindle/sched/par"
)

func count(ctx context.Context, paths []string) (par.Totals[string, int], error) {
	return par.ReduceByKey(ctx, paths, func(path string, emit func(string, int)) error {
		text, err := os.ReadFile(path)
		for word := range strings.FieldsFuncSeq(strings.ToLower(string(text)), isSeparator) {
			emit(word, 1)
		}
		return err
	}, func(a, b int) int { return a + b })
}

func isSeparator(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsMark(r) }
