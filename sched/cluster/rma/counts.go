package rma

import (
	"slices"

	"github.com/spindle/spindle/internal/measure/wire"
	"github.com/spindle/spindle/sched/cluster/internal/collective"
)

// counts says how many batches have gone to which targets, in their order. Encoded,
// it is empty only if no locality has counted any: a share without targets keeps a mark.
type counts []count

type count struct{ target, batches int }

const countsMark = 1

func (c counts) encode() []byte {
	if len(c) == 0 {
		return nil
	}
	return c.appendTo([]byte{countsMark})
}

func (c counts) appendTo(message []byte) []byte {
	for _, n := range c {
		message = wire.AppendInt(wire.AppendInt(message, n.target), n.batches)
	}
	return message
}

func decodeCounts(encoded []byte) (c counts, err error) {
	if len(encoded) == 0 {
		return nil, nil
	}
	in := wire.Read(encoded[1:])
	for in.More() {
		c = append(c, count{in.Int(), in.Int()})
	}
	if !in.OK() {
		return nil, collective.ErrMalformed
	}
	return c, nil
}

func addCounts(left, right []byte) ([]byte, error) {
	a, err := decodeCounts(left)
	if err != nil {
		return nil, err
	}
	b, err := decodeCounts(right)
	if err != nil {
		return nil, err
	}
	sum := make(counts, 0, len(a)+len(b))
	for len(a) > 0 && len(b) > 0 {
		switch {
		case a[0].target < b[0].target:
			sum, a = append(sum, a[0]), a[1:]
		case a[0].target > b[0].target:
			sum, b = append(sum, b[0]), b[1:]
		default:
			sum, a, b = append(sum, count{a[0].target, a[0].batches + b[0].batches}), a[1:], b[1:]
		}
	}
	return append(append(sum, a...), b...).encode(), nil
}

// shareCounts passes on what is malformed, for each locality to refuse.
func shareCounts(all []byte, first, end int) []byte {
	c, err := decodeCounts(all)
	if err != nil || len(all) == 0 {
		return all
	}
	return slices.DeleteFunc(c, func(n count) bool { return n.target < first || n.target >= end }).appendTo([]byte{countsMark})
}
