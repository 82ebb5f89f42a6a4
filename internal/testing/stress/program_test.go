package stress

import "fmt"

// An op is one operation of the language.
type op string

const (
	// These have no children.
	opLeaf     op = "leaf"
	opYield    op = "Yield"
	opSleep    op = "Sleep"
	opRawSleep op = "time.Sleep"
	opRead     op = "counter read"
	opCancel   op = "cancel"
	opFail     op = "Fail"
	opPanic    op = "panic"
	opGoexit   op = "Goexit"

	// These call their children in turn.
	opSequence   op = "sequence"
	opRecover    op = "recover"
	opGoroutine  op = "goroutine"
	opBlocking   op = "Blocking"
	opLockThread op = "LockOSThread"
	opSemaphore  op = "Semaphore"
	opReadLock   op = "RWMutex, read"
	opWriteLock  op = "RWMutex, write"
	opMutex      op = "Mutex"
	opRawMutex   op = "sync.Mutex"

	// These apply their children, and go on.
	opApply         op = "Apply, closure"
	opApplyTyped    op = "Apply, typed"
	opApplyNamed    op = "Apply, named"
	opApplyCaptured op = "Apply, root's handle"
	opApplyOuter    op = "Apply, outer Run's handle"
	opSubmit        op = "Apply or Submit from outside"

	// These apply their children, and wait for them at a primitive.
	opEvent      op = "Event"
	opLatch      op = "Latch"
	opWaitGroup  op = "WaitGroup"
	opCond       op = "Cond"
	opChan       op = "Chan"
	opBarrier    op = "Barrier"
	opPromise    op = "Promise"
	opRawChannel op = "Go channel"
	opOnce       op = "Once"

	// These start their children, and wait for them in their own ways.
	opFork    op = "Fork"
	opJoin    op = "Join"
	opTryJoin op = "TryJoin"
	opAsync   op = "Async"
	opWhenAll op = "WhenAll"
	opWhenAny op = "WhenAny"
	opThen    op = "Then"
	opFor     op = "par.For"
	opGroup   op = "par.Group"
	opRun     op = "Run"

	// These have no children, but many tiny items.
	opTree        op = "bulk tree, typed"
	opClosureTree op = "bulk tree, closures"
	opFlat        op = "bulk flat"
	opChain       op = "bulk chain"
	opForkTree    op = "bulk forks"
	opFutureTree  op = "bulk futures"
	opRange       op = "bulk loop"
	opLockStorm   op = "bulk tasks at one Mutex"
)

// A node is one operation of a program. It runs at most once, and has a value that
// depends on those of the children that it waits for.
type node struct {
	id       int
	op       op
	children []*node
	variant  int  // picks among calls that mean the same
	errs     bool // as the body of a future, it returns an error

	firstItem, items int
}

// A program is what some goroutines ask of one runtime at the same time.
type program struct {
	callers [][]*node // each is a row of opRun and opSubmit
	nodes   []*node   // by id
	items   int

	closes     bool // Close races with the callers
	closeAfter int  // calls
	hurried    bool // that is a CloseContext whose time has run out
}

// spoiled is the value of whatever depends on something that failed or was dropped.
const spoiled = 0

// combine adds a part to a value. The order matters.
func combine(value, part uint64) uint64 {
	if value == spoiled || part == spoiled {
		return spoiled
	}
	return (value*0x9e3779b97f4a7c15+part)>>1 | 1<<63
}

func (n *node) ownValue() uint64 { return uint64(n.id) + 1 }

func itemValue(item int) uint64 { return uint64(item)*uint64(item) + 1 }

func (n *node) String() string { return fmt.Sprintf("node %d (%s)", n.id, n.op) }

// A fault is the error or panic value of the node with that id.
type fault int

// hurry is the cause that a hurried close gives.
const hurry fault = -1

func (f fault) Error() string { return fmt.Sprintf("fault of node %d", int(f)) }
