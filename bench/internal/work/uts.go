package work

import (
	"crypto/sha1"
	"encoding/binary"
	"math"
)

// A PublishedTree is a sample tree of Unbalanced Tree Search (Olivier et al.,
// 2006) and the counts published for it.
type PublishedTree struct {
	Job    Job
	Answer Answer
}

// PublishedTrees holds the sample trees by name.
var PublishedTrees = map[string]PublishedTree{
	"T1": {
		Job{Kind: UTS, Seed: 19, Depth: 10, Probability: 1.0 / 5},
		Answer{Tasks: 4_130_071, Depth: 10, Leaves: 3_305_118},
	},
	"T3": {
		Job{Kind: UTS, Seed: 42, Depth: math.MaxInt32, RootFanout: 2000, Fanout: 8, Probability: 0.124875},
		Answer{Tasks: 4_112_897, Depth: 1572, Leaves: 3_599_034},
	},
}

// Published returns the published counts, if the job is a whole sample tree.
func (j *Job) Published() (Answer, bool) {
	for _, tree := range PublishedTrees {
		if tree.Job == *j {
			return tree.Answer, true
		}
	}
	return Answer{}, false
}

// A Search is the shape of an unbalanced tree, cut off at the job's Depth.
// With a RootFanout it is binomial: any other node has Fanout children with
// the job's Probability, or none. Without, the number of children is geometric.
type Search struct {
	job          Job
	logBranching float64
}

// A Node is a node of an unbalanced tree.
type Node struct {
	state [sha1.Size]byte
	depth int32
}

// NewSearch returns the shape that a [UTS] job describes.
func NewSearch(job Job) *Search {
	return &Search{job, math.Log(1 - job.Probability)}
}

// Root returns the root of the tree.
func (s *Search) Root() Node {
	var message [20]byte
	binary.BigEndian.PutUint32(message[16:], s.job.Seed)
	return Node{state: sha1.Sum(message[:])}
}

// Children returns how many children n has.
func (s *Search) Children(n *Node) int {
	const mostGeometric = 100
	uniform := float64(binary.BigEndian.Uint32(n.state[16:])&math.MaxInt32) / (1 << 31)
	switch {
	case n.Depth() >= s.job.Depth:
		return 0
	case s.job.RootFanout == 0:
		return min(mostGeometric, int(math.Log(1-uniform)/s.logBranching))
	case n.depth == 0:
		return s.job.RootFanout
	case uniform < s.job.Probability:
		return s.job.Fanout
	default:
		return 0
	}
}

// Serial searches the tree by plain recursion.
func (s *Search) Serial() Answer {
	tally := NewTally(1)
	s.visit(s.Root(), tally)
	return tally.Drain()
}

func (s *Search) visit(n Node, tally *Tally) {
	children := s.Children(&n)
	tally.Node(0, n.Depth(), children)
	for i := range children {
		s.visit(n.Child(i), tally)
	}
}

// Depth returns the distance from the root.
func (n *Node) Depth() int { return int(n.depth) }

// Child returns child i, counting from 0.
func (n *Node) Child(i int) Node {
	var message [sha1.Size + 4]byte
	copy(message[:], n.state[:])
	binary.BigEndian.PutUint32(message[sha1.Size:], uint32(i))
	return Node{sha1.Sum(message[:]), n.depth + 1}
}
