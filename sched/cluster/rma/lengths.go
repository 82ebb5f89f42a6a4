package rma

import (
	"sort"

	"github.com/spindle/spindle/internal/measure/wire"
)

// lengths has the length of every part, so that a range is checked where the mistake
// is made. Most windows have one or two runs, however many localities there are.
type lengths []run

// A run is the localities from first up to the next run's, whose parts are equally long.
type run struct{ first, length int }

func (l lengths) of(rank int) int {
	return l[sort.Search(len(l), func(i int) bool { return l[i].first > rank })-1].length
}

func (l lengths) join(higher lengths) lengths {
	if l[len(l)-1].length == higher[0].length {
		higher = higher[1:]
	}
	return append(l, higher...)
}

func (l lengths) appendTo(message []byte) []byte {
	for _, r := range l {
		message = wire.AppendInt(wire.AppendInt(message, r.first), r.length)
	}
	return message
}

func readLengths(in *wire.Reader) (l lengths) {
	for in.More() {
		l = append(l, run{in.Int(), in.Int()})
	}
	return l
}
