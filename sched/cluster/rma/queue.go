package rma

import "slices"

// A holder is an epoch: its locality, and a ticket that is unique there.
type holder struct {
	rank   int
	ticket uint64
}

// A claim is a holder's request for a lock.
type claim struct {
	holder
	mode Mode
	from asker
}

// A queue is the lock of one part. It serves claims in order of arrival, so
// neither mode starves. Its user serializes the calls.
type queue struct {
	answer  func(to asker, err error)
	held    map[holder]Mode
	mode    Mode // of all in held
	waiting []claim

	// A hold whose epoch can no longer end is never released, for the memory may be
	// half written. Claims that conflict with it fail.
	abandoned error
}

func (q *queue) admits(mode Mode) bool { return len(q.held) == 0 || mode == Shared && q.mode == Shared }

// add reports whether the claim has to wait.
func (q *queue) add(c claim, mayWait bool) (waits bool) {
	if !mayWait && q.abandoned == nil && (len(q.waiting) > 0 || !q.admits(c.mode)) {
		q.answer(c.from, errBusy)
		return false
	}
	q.waiting = append(q.waiting, c)
	q.serve()
	return len(q.waiting) > 0
}

func (q *queue) serve() {
	for ; len(q.waiting) > 0; q.waiting = q.waiting[1:] {
		switch c := q.waiting[0]; {
		case q.admits(c.mode):
			q.held[c.holder], q.mode = c.mode, c.mode
			q.answer(c.from, nil)
		case q.abandoned != nil:
			q.answer(c.from, q.abandoned)
		default:
			return
		}
	}
}

// release ends a hold or withdraws a claim. It does nothing if there is neither.
func (q *queue) release(h holder) {
	if _, held := q.held[h]; held {
		delete(q.held, h)
	} else {
		q.waiting = slices.DeleteFunc(q.waiting, func(c claim) bool { return c.holder == h })
	}
	q.serve()
}

// abandon gives a hold, if there is one, to a holder that no message can name.
func (q *queue) abandon(h holder, cause error) {
	if mode, held := q.held[h]; held {
		delete(q.held, h)
		q.held[holder{rank: -1}] = mode
		if q.abandoned == nil {
			q.abandoned = cause
		}
		q.serve()
	}
}

// lose drops a locality's claims, and abandons its holds.
func (q *queue) lose(rank int, cause error) {
	q.waiting = slices.DeleteFunc(q.waiting, func(c claim) bool { return c.rank == rank })
	for h := range q.held {
		if h.rank == rank {
			q.abandon(h, cause)
		}
	}
	q.serve()
}
