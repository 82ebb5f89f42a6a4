package cluster

import (
	"context"
	"slices"
	"sync"

	"github.com/spindle/spindle/internal/engine"
	"github.com/spindle/spindle/sched"
)

// A Run that applies actions learns of their end by Dijkstra and Scholten's method.
//
// It has at most one branch on each locality. An apply that finds none there opens
// one, as a local Run whose parent is the sender, and is acknowledged when that Run
// has ended. An apply that finds a branch joins it, and is acknowledged at once, with
// all that came at the same time. A branch keeps its Run open while it is owed
// acknowledgements. So the branches form a tree that holds all the work, however long
// the chains of applies, and its root cannot end early. Failures go up that tree, and
// cancellation comes down it.

// A runID is the locality where a Run began, and a serial of that locality's.
type runID struct {
	origin uint16
	serial uint64
}

const noParent = -1

// A branch is guarded by its node's branches.mu, but for what is fixed.
type branch struct {
	id     runID // fixed
	parent int   // fixed
	// stop is fixed too. It cancels the branch's Run, or at the origin ends the watch on that.
	stop   context.CancelCauseFunc
	warned sync.Map // the localities that warn has told; it needs no lock

	task    *sched.Task     // of its Run; nil until that has begun
	run     context.Context // likewise
	owed    map[int]int64   // acknowledgements, by locality; no entry is 0
	arrived []*row          // while there are any, a task of the Run is on its way to spawn them
}

type branches struct {
	mu        sync.Mutex
	serial    uint64
	byID      map[runID]*branch
	byContext map[context.Context]*branch // that of the local Run

	// What each map last gave, or nil. A stream of applies then needs no hashing.
	joined, sending *branch
}

func (bs *branches) init() {
	bs.byID, bs.byContext = map[runID]*branch{}, map[context.Context]*branch{}
}

// begun counts the trees that have had their root here.
func (bs *branches) begun() uint64 {
	bs.mu.Lock()
	defer bs.mu.Unlock()
	return bs.serial
}

func (b *branch) header(k kind, number int64) header {
	return header{kind: k, origin: b.id.origin, serial: b.id.serial, number: number}
}

func (n *node) apply(run context.Context, t *sched.Task, where int, r *routine, message []byte) {
	switch {
	case where == Anywhere && n.size > 1:
		n.offerApply(t, r, message)
	case where == Anywhere, where == n.here:
		t.Named(r.name).Apply(func(t *sched.Task) { r.runInPlace(t, n, message[headerSize:]) })
	default:
		n.sendApply(run, t, where, r, message, 0)
		recycle(message)
	}
}

func (n *node) sendApply(run context.Context, t *sched.Task, to int, r *routine, message []byte, f flags) {
	b := n.expect(run, t, to)
	if b == nil {
		panic(errEnded("Apply"))
	}
	h := b.header(kindApply, 0)
	h.flags, h.routine = f, r.id
	if h.describe(run); h.flags&cancelled != 0 {
		n.warn(run, b, to)
	}
	switch err := n.send(context.Background(), to, h, message); {
	case err != nil:
		n.settle(b.id, to, 1, r.failed(err))
	case h.flags&cancelled == 0 && wasCancelled(run): // the news may have overtaken the message
		n.tell(to, b.header(kindCancelRun, 0), context.Cause(run))
	}
}

// warn precedes an apply of a cancelled Run, for the branch that it joins may not have heard
// yet. Once is enough, since a later branch is opened as cancelled, and a cause may be long.
func (n *node) warn(run context.Context, b *branch, rank int) {
	if _, told := b.warned.Load(rank); !told {
		n.tell(rank, b.header(kindCancelRun, 0), context.Cause(run))
		b.warned.Store(rank, nil)
	}
}

// expect counts one more acknowledgement that a locality owes t's Run. It returns
// that Run's branch, or nil if it has ended.
func (n *node) expect(run context.Context, t *sched.Task, from int) *branch {
	bs := &n.branches
	bs.mu.Lock()
	defer bs.mu.Unlock()
	if bs.sending == nil || bs.sending.run != run {
		bs.sending = bs.byContext[run]
	}
	b := bs.sending
	if (b == nil || len(b.owed) == 0) && !labelOf(t).Retain() {
		return nil
	}
	if b == nil {
		b = n.beginTree(run, t)
	}
	if b.owed == nil {
		b.owed = map[int]int64{}
	}
	b.owed[from]++
	return b
}

// beginTree needs the branches locked.
func (n *node) beginTree(run context.Context, t *sched.Task) *branch {
	bs := &n.branches
	bs.serial++
	b := &branch{id: runID{uint16(n.here), bs.serial}, parent: noParent, task: t, run: run}
	stop := context.AfterFunc(run, func() { n.spreadCancellation(run, b) })
	b.stop = func(error) { stop() }
	bs.byID[b.id], bs.byContext[run] = b, b
	return b
}

// settle takes acknowledgements from a locality that owes some, and its error if it has one.
func (n *node) settle(id runID, from int, count int64, err error) {
	bs := &n.branches
	bs.mu.Lock()
	b := bs.byID[id]
	if b == nil || b.owed[from] == 0 || count < 0 {
		bs.mu.Unlock()
		return
	}
	if b.owed[from] -= count; b.owed[from] <= 0 {
		delete(b.owed, from)
	}
	switch {
	case len(b.owed) > 0:
		labelOf(b.task).Retain() // so that there is one to release in each case
	case b.parent == noParent:
		b.stop(nil)
		bs.remove(b)
	}
	bs.mu.Unlock()
	failRun(b.task, err)
	labelOf(b.task).Release()
}

// remove needs the branches locked.
func (bs *branches) remove(b *branch) {
	if bs.byID[b.id] == b { // a new one may have been opened since its Run ended
		delete(bs.byID, b.id)
	}
	delete(bs.byContext, b.run)
	bs.joined, bs.sending = nil, nil
}

func (n *node) receiveApply(h header, a arrival) {
	bs, id := &n.branches, runID{h.origin, h.serial}
	bs.mu.Lock()
	if bs.joined == nil || bs.joined.id != id {
		bs.joined = bs.byID[id]
	}
	switch b := bs.joined; {
	case b != nil && len(b.arrived) > 0:
		b.add(a)
		bs.mu.Unlock()
	case b != nil && labelOf(b.task).Retain():
		b.add(a)
		bs.mu.Unlock()
		b.task.Apply(func(t *sched.Task) {
			n.spawnArrived(t, b, false)
			engine.Caller().Omit()
		})
		labelOf(b.task).Release()
	default:
		ctx, cancel := h.context(n.base)
		b := &branch{id: id, parent: a.from, stop: cancel} // to assign the other would put it on the heap for every apply
		b.add(a)
		bs.byID[id], bs.joined = b, b
		bs.mu.Unlock()
		if err := engine.Go(n.base, func() { n.runBranch(ctx, b) }); err != nil {
			a.begin()
			n.closeBranch(b, err)
		}
	}
}

func (n *node) runBranch(ctx context.Context, b *branch) {
	defer engine.Caller().Omit()
	runInPlace(ctx, func(t *sched.Task) error {
		run := t.Context()
		context.AfterFunc(run, func() {
			if !labelOf(t).Retain() { // it has merely ended
				return
			}
			defer labelOf(t).Release()
			if ctx.Err() == nil { // the parent must not wait for the end to learn of a failure
				n.tell(b.parent, b.header(kindAck, 0), located(context.Cause(run), "", n.here))
			}
			n.spreadCancellation(run, b)
		})
		n.spawnArrived(t, b, true)
		return nil
	}, func(err error) { n.closeBranch(b, err) })
}

func (n *node) closeBranch(b *branch, err error) {
	n.branches.mu.Lock()
	n.branches.remove(b)
	n.branches.mu.Unlock()
	if err != nil {
		err = located(err, "", n.here)
	}
	n.tell(b.parent, b.header(kindAck, 1), err)
	b.stop(nil)
}

// spawnArrived makes tasks of a branch's arrivals, on a worker, where that is cheap.
func (n *node) spawnArrived(t *sched.Task, b *branch, opening bool) {
	n.branches.mu.Lock()
	arrived := b.arrived
	b.arrived = nil
	if opening {
		b.task, b.run = t, t.Context()
		n.branches.byContext[b.run] = b
	}
	n.branches.mu.Unlock()

	joined := map[int]int64{}
	if opening {
		joined[b.parent] = -1 // the first is acknowledged at the end
	}
	for _, rw := range arrived {
		joined[rw.arrivals[0].from] += int64(len(rw.arrivals))
	}
	for from, count := range joined {
		if count > 0 {
			n.tell(from, b.header(kindAck, count), nil)
		}
	}
	for _, rw := range slices.Backward(arrived) { // a worker runs its newest task first
		sched.Apply(t.Named(rw.arrivals[0].routine.name), runRow, rw)
	}
}

// A row is arrivals of one routine from one sender, which one task spawns. So a backlog
// needs no frames, is never copied, and is shared out in pieces.
type row struct{ arrivals []arrival }

const maxRow = 128

var rows = sync.Pool{New: func() any { return new(row) }}

// add needs the branches locked.
func (b *branch) add(a arrival) {
	if len(b.arrived) > 0 {
		if last := b.arrived[len(b.arrived)-1]; len(last.arrivals) < maxRow && last.arrivals[0].routine == a.routine && last.arrivals[0].from == a.from {
			last.arrivals = append(last.arrivals, a)
			return
		}
	}
	rw, _ := rows.Get().(*row)
	rw.arrivals = append(rw.arrivals, a)
	b.arrived = append(b.arrived, rw)
}

// runRow is the first arrival's own task, so that the counters have one for each.
func runRow(t *sched.Task, rw *row) {
	for _, a := range slices.Backward(rw.arrivals[1:]) {
		sched.Apply(t, runArrival, a)
	}
	first := rw.arrivals[0]
	clear(rw.arrivals)
	rw.arrivals = rw.arrivals[:0]
	rows.Put(rw)
	runArrival(t, first)
}

func runArrival(t *sched.Task, a arrival) {
	a.begin()
	a.routine.runInPlace(t, a.node, a.arg)
}

func (n *node) spreadCancellation(run context.Context, b *branch) {
	if !wasCancelled(run) {
		return
	}
	var children []int
	n.branches.mu.Lock()
	for rank := range b.owed {
		children = append(children, rank)
	}
	n.branches.mu.Unlock()
	for _, rank := range children {
		n.tell(rank, b.header(kindCancelRun, 0), context.Cause(run))
	}
}

func (n *node) cancelBranch(id runID, from int, cause error) {
	n.branches.mu.Lock()
	b := n.branches.byID[id]
	n.branches.mu.Unlock()
	if b != nil && b.parent == from {
		b.stop(cause)
	}
}

// loseBranches fails the Runs that a lost locality had work of, and cancels the branches that hang from it.
func (n *node) loseBranches(rank int, cause error) {
	owed := map[runID]int64{}
	n.branches.mu.Lock()
	for id, b := range n.branches.byID {
		owed[id] = b.owed[rank]
	}
	n.branches.mu.Unlock()
	for id, count := range owed {
		n.cancelBranch(id, rank, cause)
		n.settle(id, rank, count, cause)
	}
}
