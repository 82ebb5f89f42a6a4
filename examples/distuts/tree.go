package main

import (
	"crypto/sha1" //nolint:gosec // the benchmark is defined by it
	"encoding/binary"
	"math"
)

// A node is a state, from which its children follow, and a depth.
type node struct {
	State [sha1.Size]byte
	Depth int
}

// A tree is one of the Unbalanced Tree Search benchmark (Olivier et al., 2006).
type tree struct {
	seed     uint32
	children func(depth int, u float64) int
}

var trees = map[string]tree{
	"T1": {19, func(depth int, u float64) int {
		if depth == 10 {
			return 0
		}
		return min(100, int(math.Log(1-u)/math.Log(1-1.0/5)))
	}},
	"T3": {42, func(depth int, u float64) int {
		switch {
		case depth == 0:
			return 2000
		case u < 0.124875:
			return 8
		}
		return 0
	}},
}

func (t tree) root() node {
	return node{State: sha1.Sum(binary.BigEndian.AppendUint32(make([]byte, 16), t.seed))} //nolint:gosec // as above
}

func (t tree) appendChildren(nodes []node, parent node) []node {
	u := float64(binary.BigEndian.Uint32(parent.State[sha1.Size-4:])&math.MaxInt32) / (1 << 31)
	var text [sha1.Size + 4]byte
	copy(text[:], parent.State[:])
	for i := range t.children(parent.Depth, u) {
		binary.BigEndian.PutUint32(text[sha1.Size:], uint32(i))
		nodes = append(nodes, node{State: sha1.Sum(text[:]), Depth: parent.Depth + 1}) //nolint:gosec // as above
	}
	return nodes
}
