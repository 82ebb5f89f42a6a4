package cluster

import (
	"container/list"
	"slices"
	"sync"
	"time"

	"github.com/spindle/spindle/internal/engine"
	"github.com/spindle/spindle/sched"
)

// An action that may run anywhere is queued twice: as a local task, and as an offer
// to the localities that have room. The first to come takes it. Workers take the
// newest, and other localities the oldest, as in work stealing. Since the local task
// can always run, no such action ever waits for another locality to have room.
//
// A locality that has been sent some says that it has room again once it has started
// them all, has no offers of its own, and has had a worker free to say so.

// An offer is one such action.
type offer struct {
	task  *sched.Task   // whose Run must be kept open while the offer is sent; or nil
	place *list.Element // nil once it is taken; guarded by offers.mu

	// Whoever takes the offer calls one. A sender clears both, for they hold the
	// argument, and the local task may stay queued for long.
	send func(to int)
	run  func(*sched.Task)
}

// A stealRequest is a locality's wish for work. One batch uses it up.
type stealRequest struct {
	rank int
	most int64
}

type offers struct {
	mu       sync.Mutex
	queue    list.List      // of *offer, oldest first
	requests []stealRequest // oldest first
}

// init starts each locality with its neighbours, so that not all turn to the same one.
func (os *offers) init(here, size int) {
	for i := 1; i < size; i++ {
		os.requests = append(os.requests, stealRequest{(here + i) % size, 1})
	}
}

func (os *offers) forget(rank int) {
	os.mu.Lock()
	defer os.mu.Unlock()
	os.requests = slices.DeleteFunc(os.requests, func(r stealRequest) bool { return r.rank == rank })
}

func (n *node) offerApply(t *sched.Task, r *routine, message []byte) {
	mustRetain(t, "Apply")
	defer labelOf(t).Release()
	o := &offer{
		task: t,
		send: func(to int) { n.sendApply(labelOf(t).RunContext(), t, to, r, message, offered) },
		run:  func(t *sched.Task) { r.runInPlace(t, n, message[headerSize:]) },
	}
	if n.offer(o) {
		t.Named(r.name).Apply(func(t *sched.Task) { n.runOffer(t, o) })
	}
}

func (n *node) offerCall(c *call) {
	o := &offer{send: func(to int) { n.sendCall(c, to, offered) }, run: func(*sched.Task) { n.callHere(c) }}
	if !n.offer(o) {
		return
	}
	if err := c.routine.queue(c.ctx, func() { n.runOffer(nil, o) }); err != nil && n.withdraw(o) {
		c.done(nil, err)
	}
}

// runOffer is the local task.
func (n *node) runOffer(t *sched.Task, o *offer) {
	if n.withdraw(o) {
		o.run(t)
	} else {
		engine.Caller().Omit()
	}
}

// offer reports whether o is still to be had.
func (n *node) offer(o *offer) bool {
	n.offers.mu.Lock()
	o.place = n.offers.queue.PushBack(o)
	to, batch := n.takeBatch()
	left := o.place != nil
	n.offers.mu.Unlock()
	n.sendBatch(to, batch)
	return left
}

// withdraw reports whether the caller has taken o.
func (n *node) withdraw(o *offer) bool {
	n.offers.mu.Lock()
	taken := o.place != nil
	if taken {
		n.offers.queue.Remove(o.place)
		o.place = nil
	}
	last := taken && n.offers.queue.Len() == 0
	n.offers.mu.Unlock()
	if last {
		n.askForWork()
	}
	return taken
}

// takeBatch takes no more than a fair share for the locality that has waited longest.
// It needs the offers locked.
func (n *node) takeBatch() (to int, batch []*offer) {
	os := &n.offers
	for len(os.requests) > 0 && os.queue.Len() > 0 && batch == nil {
		r := os.requests[0]
		if os.requests = os.requests[1:]; n.mesh.Lost(r.rank) != nil {
			continue
		}
		for range min(r.most, int64((os.queue.Len()-1)/n.size+1)) {
			o, _ := os.queue.Remove(os.queue.Front()).(*offer)
			if o.place = nil; o.task != nil {
				labelOf(o.task).Retain() // its local task has not ended, for that needs the lock
			}
			to, batch = r.rank, append(batch, o)
		}
	}
	return to, batch
}

func (n *node) sendBatch(to int, batch []*offer) {
	for _, o := range batch {
		if o.send(to); o.task != nil {
			labelOf(o.task).Release()
		}
		o.send, o.run = nil, nil
	}
	if batch != nil {
		n.askForWork()
	}
}

func (n *node) receiveSteal(from int, most int64) {
	n.offers.mu.Lock()
	r := stealRequest{from, max(most, 1)}
	if i := slices.IndexFunc(n.offers.requests, func(r stealRequest) bool { return r.rank == from }); i >= 0 {
		n.offers.requests[i] = r
	} else {
		n.offers.requests = append(n.offers.requests, r)
	}
	to, batch := n.takeBatch()
	n.offers.mu.Unlock()
	if batch != nil {
		go n.sendBatch(to, batch) // the arguments may be large
	}
}

// A thief is what a locality knows of the offers that it has been sent.
type thief struct {
	mu        sync.Mutex
	unstarted int
	senders   []int     // who have not been told of room since
	since     time.Time // when the first of them came
	most      int64     // to ask for
	asking    bool      // a task is queued to tell them
}

// A batch should last long enough to dwarf a round trip, and no longer, since it cannot be taken back.
const (
	batchTime = 4 * time.Millisecond
	maxBatch  = 1024
)

func (a *thief) take(from int) {
	a.mu.Lock()
	defer a.mu.Unlock()
	if a.unstarted++; len(a.senders) == 0 {
		a.since = time.Now()
	}
	if !slices.Contains(a.senders, from) {
		a.senders = append(a.senders, from)
	}
}

func (n *node) offerBegun() {
	n.thief.mu.Lock()
	n.thief.unstarted--
	n.thief.mu.Unlock()
	n.askForWork()
}

// wantsWork needs the thief locked.
func (n *node) wantsWork() bool {
	if n.thief.unstarted > 0 || len(n.thief.senders) == 0 {
		return false
	}
	n.offers.mu.Lock()
	defer n.offers.mu.Unlock()
	return n.offers.queue.Len() == 0
}

// askForWork follows each change that can make the locality want work.
func (n *node) askForWork() {
	a := &n.thief
	a.mu.Lock()
	ask := !a.asking && n.wantsWork()
	a.asking = a.asking || ask
	a.mu.Unlock()
	if ask {
		_ = engine.Go(n.base, n.requestSteal) // a runtime that has closed has no room
	}
}

func (n *node) requestSteal() {
	defer engine.Caller().Omit()
	a := &n.thief
	a.mu.Lock()
	if a.asking = false; !n.wantsWork() {
		a.mu.Unlock()
		return
	}
	senders, workers := a.senders, int64(engine.Workers(n.base))
	a.senders = nil
	a.most = max(resized(a.most, time.Since(a.since), maxBatch), workers)
	most := a.most
	a.mu.Unlock()
	for _, rank := range senders {
		n.tell(rank, header{kind: kindSteal, number: most}, nil)
	}
}

// resized returns the size for a batch to last about batchTime, given how long one
// took. It at most doubles, in case cheap items are followed by dear ones.
func resized(size int64, took time.Duration, limit int64) int64 {
	return max(min(size*int64(batchTime)/max(int64(took), 1), 2*size, limit), 1)
}
