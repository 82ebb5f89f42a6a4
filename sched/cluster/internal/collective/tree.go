package collective

import "iter"

// A node is a locality's place in a binomial tree. Its subtree is a range of
// ranks that begins with its own, so combining children in turn keeps rank order.
type node struct{ rank, size int }

func (n node) parent() int { return n.rank & (n.rank - 1) }

// end returns the first rank beyond the subtree.
func (n node) end() int {
	if n.rank == 0 {
		return n.size
	}
	return min(n.rank+n.rank&-n.rank, n.size)
}

func (n node) children() iter.Seq[node] {
	return func(yield func(node) bool) {
		for step := 1; n.rank+step < n.end(); step *= 2 {
			if !yield(node{n.rank + step, n.size}) {
				return
			}
		}
	}
}

func (n node) hasChild(rank int) bool  { return rank != 0 && node{rank, n.size}.parent() == n.rank }
func (n node) hasParent(rank int) bool { return n.rank != 0 && n.parent() == rank }
