package main

import (
	"strings"
	"unicode"
)

// A tally counts each word. Its values are pointers because assigning to a map
// stores the key again, and a word that is cut from a file keeps all of it alive.
type tally map[string]*int

type entry struct {
	word  string
	count int
}

// separates holds for every control character, so a word is safe to print.
func separates(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsMark(r) }

func (t tally) add(text string) {
	for word := range strings.FieldsFuncSeq(strings.ToLower(text), separates) {
		*t.counter(word)++
	}
}

func (t tally) counter(word string) *int {
	count := t[word]
	if count == nil {
		count = new(int)
		t[strings.Clone(word)] = count
	}
	return count
}

func merge(into, from tally) tally {
	for word, count := range from {
		*into.counter(word) += *count
	}
	return into
}

func (t tally) entries() []entry {
	entries := make([]entry, 0, len(t))
	for word, count := range t {
		entries = append(entries, entry{word, *count})
	}
	return entries
}
