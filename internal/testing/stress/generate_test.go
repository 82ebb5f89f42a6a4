package stress

import (
	"math/rand/v2"
	"slices"
)

var (
	// Operations that may keep a worker until a spare comes cost milliseconds, and so do reads.
	dearOps   = []op{opRawSleep, opRawChannel, opRawMutex, opLockThread, opRead}
	faultOps  = []op{opCancel, opFail, opPanic, opGoexit}
	bulkOps   = []op{opTree, opClosureTree, opFlat, opChain, opForkTree, opFutureTree, opRange, opLockStorm}
	simpleOps = []op{opLeaf, opYield, opSleep}
	parentOps = []op{
		opSequence, opRecover, opGoroutine, opBlocking, opSemaphore, opReadLock, opWriteLock, opMutex,
		opApply, opApplyTyped, opApplyNamed, opApplyCaptured, opApplyOuter,
		opEvent, opLatch, opWaitGroup, opCond, opChan, opBarrier, opPromise, opOnce,
		opFork, opJoin, opTryJoin, opAsync, opWhenAll, opWhenAny, opThen, opFor, opGroup, opRun,
	}
	allOps = slices.Concat(simpleOps, parentOps, dearOps, faultOps, bulkOps, []op{opSubmit})

	// A program's locks are taken in this order only, so that it cannot deadlock.
	lockRank = map[op]int{opSemaphore: 1, opReadLock: 2, opWriteLock: 2, opRawMutex: 3, opMutex: 4}
)

// smallItems is the most items in a node of a small program. A large one is mostly items.
const smallItems = 40

// A place is what limits the operations at one point of a program.
type place struct {
	runs     int // around it
	heldRank int
	mayPanic bool // not on a bare goroutine
	mayExit  bool // nor where a recover would have to tell a Goexit from a panic
}

func (p place) inNewTask() place {
	p.mayPanic, p.mayExit = p.runs > 0, p.runs > 0
	return p
}

func (p place) allows(o op) bool {
	switch o {
	case opCancel, opFail:
		return p.runs > 0
	case opPanic:
		return p.mayPanic
	case opGoexit:
		return p.mayExit
	case opApplyOuter:
		return p.runs > 1
	}
	return lockRank[o] == 0 || lockRank[o] > p.heldRank
}

// inside returns the place of an operation's children.
func (p place) inside(o op) place {
	switch o {
	case opRecover:
		p.mayPanic, p.mayExit = true, false
	case opGroup: // where a Goexit merely ends the function
		p.mayExit = false
	case opGoroutine:
		p.mayPanic, p.mayExit = false, false
	case opAsync, opWhenAll, opWhenAny, opThen:
		p.mayPanic = p.runs > 0 // a Goexit may reach the caller
	case opRun:
		p.runs++
		return p.inNewTask()
	case opApplyOuter:
		p.runs--
		return p.inNewTask()
	case opApply, opApplyTyped, opApplyNamed, opApplyCaptured, opSubmit,
		opEvent, opLatch, opWaitGroup, opCond, opChan, opBarrier, opPromise, opRawChannel, opOnce:
		return p.inNewTask()
	}
	p.heldRank = max(p.heldRank, lockRank[o])
	return p
}

type generator struct {
	*rand.Rand
	program         *program
	leaves, parents []op // to draw from
	maxItems        int
}

// generate makes a program of about that many nodes. Each program draws from its own
// few operations, since a mix of all would seldom repeat any one of them.
func generate(r *rand.Rand, nodes, maxItems int, closes bool) *program {
	g := generator{Rand: r, program: &program{closes: closes}, maxItems: maxItems}
	g.parents = append(g.some(parentOps, 2+r.IntN(8)), opSequence)
	g.leaves = append(g.some(simpleOps, 2), opLeaf, opLeaf)
	if bulk := g.some(bulkOps, 3); maxItems > smallItems {
		g.leaves = slices.Concat(bulk, bulk, []op{opTree, opTree, opLeaf})
	} else {
		g.leaves = append(g.leaves, bulk[:r.IntN(3)]...)
	}
	if r.IntN(2) == 0 {
		g.leaves = append(slices.Repeat(g.leaves, 1+r.IntN(6)), g.some(faultOps, 1+r.IntN(2))...)
		g.parents = append(g.parents, opRun)
	}
	if r.IntN(4) == 0 {
		for _, o := range g.some(dearOps, 2) {
			if o == opRawSleep || o == opRead {
				g.leaves = append(slices.Repeat(g.leaves, 2), o)
			} else {
				g.parents = append(g.parents, o)
			}
		}
	}

	callers, calls := 1+r.IntN(3), 1
	if closes {
		calls = 8
		g.program.closeAfter, g.program.hurried = r.IntN(callers*calls), r.IntN(3) == 0
	}
	for range callers {
		var row []*node
		for range calls {
			o := opRun
			if closes && r.IntN(3) > 0 {
				o = opSubmit
			}
			row = append(row, g.node(o, place{}, max(nodes/callers/calls, 2)))
		}
		g.program.callers = append(g.program.callers, row)
	}
	return g.program
}

func (g generator) some(ops []op, n int) (drawn []op) {
	for range n {
		drawn = append(drawn, ops[g.IntN(len(ops))])
	}
	return drawn
}

func (g generator) draw(at place, nodes int) op {
	ops := g.parents
	if nodes <= 1 {
		ops = g.leaves
	}
	for { // opLeaf and opSequence are allowed everywhere
		if o := ops[g.IntN(len(ops))]; at.allows(o) {
			return o
		}
	}
}

func (g generator) node(o op, at place, nodes int) *node {
	p := g.program
	n := &node{id: len(p.nodes), op: o, variant: g.IntN(60), errs: g.IntN(12) == 0}
	p.nodes = append(p.nodes, n)
	if slices.Contains(bulkOps, o) {
		n.firstItem, n.items = p.items, 1+g.IntN(g.maxItems)
		if o == opLockStorm || o == opFutureTree { // their items cost several times as much
			n.items = n.items/8 + 1
		}
		p.items += n.items
	}
	if nodes <= 1 {
		return n
	}
	children := 1 + g.IntN(min(nodes-1, 6))
	switch o {
	case opFork, opJoin, opTryJoin:
		children = 2
	case opRun, opSubmit, opOnce, opRecover, opGoroutine, opBlocking, opLockThread:
		children = 1
	}
	at = at.inside(o)
	for nodes--; children > 0; children-- {
		share := nodes
		if children > 1 {
			share = 1 + g.IntN(max(2*nodes/children-1, 1))
		}
		n.children = append(n.children, g.node(g.draw(at, share), at, share))
		nodes -= share
	}
	return n
}
