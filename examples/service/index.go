package main

import (
	"context"
	"slices"
	"strings"
	"unicode"

	"github.com/spindle/spindle/lock"
	"github.com/spindle/spindle/sched"
	"github.com/spindle/spindle/sched/par"
)

// The index ignores what is beyond these, so that its memory is bounded.
const (
	maxWords      = 1 << 20
	maxWordLength = 100
)

// An index knows how many texts it has seen, and how often each word.
type index struct {
	wordsLock *lock.Mutex // hot: taken for each line
	words     map[string]int

	textsLock *lock.Mutex // cold: taken for each text
	texts     int
}

func newIndex() *index {
	return &index{wordsLock: lock.NewMutex("words"), words: map[string]int{}, textsLock: lock.NewMutex("texts")}
}

// add counts the words of a text, and returns the text's number and its length in words.
func (x *index) add(ctx context.Context, text string) (number, words int, err error) {
	lines := slices.Collect(strings.Lines(text))
	ctx = sched.WithName(context.WithoutCancel(ctx), "index") // a text is counted whole, even if its client leaves
	words, err = par.MapReduce(ctx, len(lines), 0,
		func(i int) int { return x.addLine(lines[i]) },
		func(a, b int) int { return a + b })
	if err != nil {
		return 0, 0, err
	}
	x.textsLock.Lock()
	defer x.textsLock.Unlock()
	x.texts++
	return x.texts, words, nil
}

func (x *index) addLine(line string) int {
	words := strings.FieldsFunc(strings.ToLower(line), func(r rune) bool { return !unicode.In(r, unicode.Letter, unicode.Mark) })
	wordsSeen.Add(int64(len(words)))
	x.wordsLock.Lock()
	defer x.wordsLock.Unlock()
	for _, word := range words {
		if seen := x.words[word]; seen > 0 || len(x.words) < maxWords && len(word) <= maxWordLength {
			x.words[strings.Clone(word)] = seen + 1 // or the key would keep its whole text alive
		}
	}
	return len(words)
}

func (x *index) count(word string) int {
	x.wordsLock.Lock()
	defer x.wordsLock.Unlock()
	return x.words[strings.ToLower(word)]
}
