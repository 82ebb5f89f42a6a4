package work

import "unsafe"

// churnNodes is the size of the tree that an [Alloc] task builds and drops.
const churnNodes = 511

type heapNode struct {
	left, right *heapNode
	values      [6]uint64
}

// Churn builds a small tree on the heap, and returns the sum of its values.
func Churn(seed int) uint64 { return grow(churnNodes, uint64(seed)).sum() }

// LiveHeap returns a tree of about so many bytes, which the collector has to
// mark for as long as the caller keeps it.
func LiveHeap(bytes int) any { return grow(bytes/int(unsafe.Sizeof(heapNode{})), 0) }

func grow(nodes int, value uint64) *heapNode {
	if nodes == 0 {
		return nil
	}
	return &heapNode{grow(nodes/2, value+1), grow((nodes-1)/2, value+2), [6]uint64{value}}
}

func (n *heapNode) sum() uint64 {
	if n == nil {
		return 0
	}
	return n.values[0] + n.left.sum() + n.right.sum()
}
