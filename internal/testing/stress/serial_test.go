package stress

// A fate says whether a node runs.
type fate int

const (
	never fate = iota
	perhaps
	surely
)

// A result is how a node ends in the serial run, and how far a parallel run may differ.
type result struct {
	value    uint64
	shaky    bool    // a cancellation decides whether the value is spoiled
	escaping []fault // the panics and Goexits that may come out of it
	aborts   bool    // one of them does
}

// take adds the value of a child.
func (r *result) take(child result) {
	r.value, r.shaky = combine(r.value, child.value), r.shaky || child.shaky
}

// follow adds a child whose panic is also the node's.
func (r *result) follow(child result) {
	r.take(child)
	r.escaping, r.aborts = append(r.escaping, child.escaping...), r.aborts || child.aborts
}

// A serialRun is what can happen to one Run.
type serialRun struct {
	outer  *serialRun
	faults map[fault]bool // those that may fail or cancel it
	fails  bool           // one of them does
}

func (r *serialRun) mayBeCancelled() bool {
	return r != nil && (len(r.faults) > 0 || r.outer.mayBeCancelled())
}

func (r *serialRun) mayEndWith(f fault) bool {
	return r != nil && (r.faults[f] || r.outer.mayEndWith(f))
}

// A serial is the meaning of a program. It comes from running every task at the
// point where it is spawned, with no runtime, lock or goroutine.
type serial struct {
	program *program
	refused func(*node) bool // by a closing runtime; the one thing taken from the real run

	fates   []fate
	results []result

	// In parallel, a fault also reaches what comes before it in the serial order. So
	// these are kept, and the program is run again until they stop growing.
	runs        map[*node]*serialRun
	brokenLoops map[*node]bool
	grew        bool
}

func interpret(p *program, refused func(*node) bool) *serial {
	s := &serial{program: p, refused: refused, runs: map[*node]*serialRun{}, brokenLoops: map[*node]bool{}}
	outside := &serialRun{}
	if p.hurried {
		outside.faults = map[fault]bool{hurry: true}
	}
	for s.grew = true; s.grew; {
		s.grew, s.fates, s.results = false, make([]fate, len(p.nodes)), make([]result, len(p.nodes))
		for _, run := range s.runs {
			run.fails = false
		}
		for _, row := range p.callers {
			for _, n := range row {
				s.call(n, outside, surely)
			}
		}
	}
	return s
}

func (s *serial) fail(run *serialRun, f fate, faults ...fault) {
	for _, cause := range faults {
		s.grew = s.grew || !run.faults[cause]
		run.faults[cause] = true
	}
	run.fails = run.fails || f == surely
}

// task runs a node as a task, whose panic fails the Run and goes no further.
func (s *serial) task(n *node, run *serialRun, f fate) result {
	r := s.call(n, run, f)
	if !r.aborts {
		f = perhaps
	}
	s.fail(run, f, r.escaping...)
	return r
}

func (s *serial) call(n *node, run *serialRun, f fate) result {
	s.fates[n.id] = f
	r := result{value: n.ownValue()}
	droppable := f // the fate of what a cancellation drops
	if run.mayBeCancelled() {
		droppable = perhaps
	}
	switch n.op {
	case opLeaf, opYield, opSleep, opRawSleep, opRead:
	case opCancel, opFail:
		s.fail(run, f, fault(n.id))
	case opPanic, opGoexit:
		r = result{escaping: []fault{fault(n.id)}, aborts: true}
	case opSequence, opGoroutine, opLockThread, opSemaphore, opReadLock, opWriteLock, opMutex, opRawMutex:
		s.inTurn(&r, n, run, f)
	case opRecover:
		r.take(s.call(n.children[0], run, f))
	case opBlocking:
		s.inTurn(&r, n, run, droppable)
		r.weaken(run.mayBeCancelled())
	case opApply, opApplyTyped, opApplyNamed, opApplyCaptured, opApplyOuter, opSubmit:
		if n.op == opApplyOuter {
			run = run.outer
		}
		for _, child := range n.children {
			if !s.refused(n) {
				s.task(child, run, f)
			}
		}
	case opEvent, opLatch, opWaitGroup, opCond, opChan, opBarrier, opPromise, opRawChannel, opOnce:
		for _, child := range n.children {
			r.take(s.task(child, run, f))
		}
	case opFork, opJoin, opTryJoin:
		r.follow(s.call(n.children[0], run, f))
		if len(r.escaping) > 0 {
			f = perhaps
		}
		r.follow(s.call(n.children[1], run, f))
	case opAsync, opWhenAll, opWhenAny, opThen:
		s.futures(&r, n, run, droppable)
	case opFor:
		if s.brokenLoops[n] {
			droppable = perhaps
		}
		for _, child := range n.children {
			r.follow(s.call(child, run, droppable))
		}
		if len(r.escaping) > 0 && !s.brokenLoops[n] {
			s.brokenLoops[n], s.grew = true, true
		}
		r.weaken(run.mayBeCancelled())
	case opGroup:
		if s.refused(n) {
			f = perhaps
		}
		for _, child := range n.children {
			r.follow(s.call(child, run, f))
		}
		r.weaken(s.refused(n))
	case opRun:
		s.run(&r, n, run, f)
	case opTree, opClosureTree, opFlat, opChain, opLockStorm:
	case opForkTree, opFutureTree, opRange:
		sum := uint64(0)
		for i := range n.items {
			sum += itemValue(n.firstItem + i)
		}
		r.take(result{value: sum, shaky: n.op != opForkTree && run.mayBeCancelled()})
	default:
		panic("no meaning for " + n.op)
	}
	s.results[n.id] = r
	return r
}

// weaken allows, if dropped is possible, that the children did not run.
func (r *result) weaken(dropped bool) {
	if dropped {
		r.shaky, r.aborts = true, false
	}
}

func (s *serial) inTurn(r *result, n *node, run *serialRun, f fate) {
	for _, child := range n.children {
		if r.follow(s.call(child, run, f)); r.aborts {
			return
		}
		if len(r.escaping) > 0 {
			f = perhaps
		}
	}
}

func (s *serial) futures(r *result, n *node, run *serialRun, f fate) {
	r.weaken(run.mayBeCancelled())
	for _, child := range n.children {
		body := s.task(child, run, f)
		for _, cause := range body.escaping {
			if s.program.nodes[cause].op == opGoexit { // Get may run the body in place
				r.escaping = append(r.escaping, cause)
			}
		}
		if child.errs {
			body.value = spoiled
		}
		if r.take(body); n.op == opThen && (child.errs || body.aborts) {
			return
		}
	}
}

func (s *serial) run(r *result, n *node, outer *serialRun, f fate) {
	if s.refused(n) {
		r.value = spoiled
		return
	}
	if s.runs[n] == nil {
		s.runs[n] = &serialRun{outer: outer, faults: map[fault]bool{}}
	}
	run := s.runs[n]
	r.take(s.task(n.children[0], run, f))
	r.shaky = r.shaky || run.mayBeCancelled()
}
