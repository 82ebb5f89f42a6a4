package mesh

import (
	"cmp"
	"fmt"
	"runtime"
	"time"

	"github.com/nats-io/nats.go"
)

// Times, in ticks.
const (
	ticksPerFailure = 10
	silenceTicks    = 7 // without a sign of life make a loss, which the next tick declares
	leaseTicks      = 3
	stepTicks       = 2 // the most that one step of the watch counts for
)

// hangUpPoll is how often locality 0 looks for closed connections to its own server.
const hangUpPoll = 250 * time.Millisecond

// A watch is the one goroutine that decides who is lost.
//
// At each tick every locality sends a beat to locality 0, which publishes one for
// all. Only locality 0 gives verdicts, so the survivors agree on them and on their
// order. Another locality can only end its own part, or complain of a link.
//
// Silence is measured in the time that the watch was there to listen. A stall of
// this process or of the whole machine counts for two ticks, however long it was.
// The others may have given it up meanwhile, so it is then in doubt: it lets its
// lease lapse until it has an assurance that was asked for after the stall.
type watch struct {
	*Mesh
	roll  *roll // on locality 0
	tick  time.Duration
	peers []peer

	lastStep int64         // on the lease's clock
	now      time.Duration // that it has listened for
	doubt    uint64        // the number of the present one, or 0
	doubts   uint64
	uneasy   bool          // a beat was overdue at the last tick
	doubted  time.Duration // when it began
	stall    time.Duration // the longest since the last assurance

	taken, arrived int64         // frames of all links, at the last tick
	behind         bool          // some have waited for a whole tick
	congested      time.Duration // when frames last kept coming while the beats were overdue

	serial   uint64 // of its notices
	verdicts int
	staying  int  // on locality 0: those that are neither leaving nor lost
	drained  int  // once Leave is called, the links below this have drained; before, -1
	unheard  bool // the server is out of reach, so a flush would only wait
}

// A peer is what the watch knows of a locality. Locality 0 hears its own beats, which
// tells it that the server is there.
type peer struct {
	noticeSerial      uint64
	heard, progressed time.Duration
	busyUntil         time.Duration // on locality 0: till then it may be slow to acknowledge
	link              checkup
	hungUp            uint64 // on locality 0: the serial of the beat that it sent itself when the connection closed
	leaving           bool
}

func newWatch(m *Mesh, r *roll) *watch {
	w := &watch{Mesh: m, roll: r, tick: m.config.FailureTime / ticksPerFailure, peers: make([]peer, m.Size()),
		lastStep: m.lease.now(), staying: m.Size(), drained: -1}
	w.renew()
	return w
}

func (w *watch) isJudge() bool { return w.Rank() == 0 }

func (w *watch) run(notices, greetings <-chan *nats.Msg) {
	ticker := time.NewTicker(w.tick)
	defer ticker.Stop()
	var poll <-chan time.Time
	if w.server != nil {
		poll = time.Tick(min(w.tick, hangUpPoll))
	}
	catchUp := func() {
		w.step()
		for n := len(notices); n > 0 && w.Err() == nil; n-- {
			w.hear((<-notices).Data)
		}
	}
	for leave := w.leaving; w.Err() == nil; {
		select {
		case message := <-notices:
			w.step()
			w.hear(message.Data)
		case message := <-greetings:
			if w.step(); w.isJudge() {
				if rank := w.roll.take(message); rank != 0 {
					w.declare(rank, "it gave up waiting for the job to start")
				}
			}
		case <-ticker.C:
			w.giveWay()
			catchUp()
			w.tell(notice{Kind: beat, Doubt: w.doubt, Busy: w.inspectBacklog()})
			w.inspect()
		case <-poll:
			catchUp()
			w.inspectConnections()
		case <-w.alerts:
			w.step()
			w.complainOfGaps()
		case <-leave:
			leave, w.drained = nil, 0
			for _, l := range w.links {
				l.beginLeaving()
			}
		case reason := <-w.aborts:
			w.fail(w.Rank(), reason)
		case err := <-w.conn.broken:
			catchUp()
			w.loseServer(err)
		}
		w.advanceLeaving()
	}
	w.disconnect(!w.unheard)
}

// giveWay lets a beat that is on its way through this process arrive. A timer puts the
// watch ahead of other goroutines, so in an overloaded process it would otherwise count
// ticks while those that carry the beat wait for a CPU, one after another.
func (w *watch) giveWay() {
	const hops = 8
	for i := 0; w.uneasy && i < hops; i++ {
		runtime.Gosched()
	}
	w.uneasy = false
}

// step brings the watch's time up to date.
func (w *watch) step() {
	now := w.lease.now()
	pause := time.Duration(now - w.lastStep)
	w.lastStep = now
	w.now += min(pause, stepTicks*w.tick)
	if pause >= leaseTicks*w.tick || w.doubt == 0 && !w.lease.valid() {
		w.doubts++
		w.doubt, w.doubted, w.stall = w.doubts, w.now, max(w.stall, pause)
		w.tell(notice{Kind: beat, Doubt: w.doubt})
	}
}

func (w *watch) renew() {
	w.doubt, w.stall = 0, 0
	w.lease.extend(w.lastStep + int64(leaseTicks*w.tick))
}

// overslept reports whether the others have had reason to give this locality up,
// and none has denied it yet.
func (w *watch) overslept() bool { return w.stall >= (silenceTicks-1)*w.tick }

func (w *watch) failOverslept() {
	w.fail(w.Rank(), fmt.Sprintf("it stood still for %v, and the others have given it up", w.stall.Round(time.Millisecond)))
}

func (w *watch) silence(rank int) time.Duration { return w.now - w.peers[rank].heard }

func (w *watch) hear(frame []byte) {
	from, n, ok := w.read(frame)
	if !ok || w.links[from].ended.Load() {
		return
	}
	if n.Busy {
		w.peers[from].busyUntil = w.now + (silenceTicks-1)*w.tick
	}
	if w.peers[from].heard = w.now; from == w.Rank() {
		return
	}
	if n.Leaving && w.isJudge() {
		w.excuse(from)
	}
	switch {
	case !w.isJudge() && n.Verdicts != w.verdicts:
		w.fail(w.Rank(), "it has missed a message from locality 0")
	case n.Kind == beat && n.Doubt != 0:
		w.publish(w.subjects.notices(from), notice{Kind: assurance, Rank: from, Doubt: n.Doubt})
	case n.Kind == assurance && n.Rank == w.Rank() && n.Doubt == w.doubt:
		w.renew()
	case w.isJudge():
		w.hearReport(from, n)
	case n.Kind == farewell:
		w.end(ErrLeft)
	case n.Kind == verdict && (n.Rank == 0 || n.Rank == w.Rank()):
		w.end(&LostError{n.Rank, n.Reason})
	case n.Kind == verdict:
		w.verdicts++
		w.lose(&LostError{n.Rank, n.Reason})
	}
}

func (w *watch) hearReport(from int, n notice) {
	switch {
	case (n.Kind == gap || n.Kind == delay) && w.doubt == 0: // else the fault may be its own stall
		w.settle(from, n)
	case n.Kind == surrender && n.Rank == from:
		w.declare(from, n.Reason)
	case n.Kind == surrender && w.overslept():
		w.failOverslept()
	case n.Kind == surrender:
		w.declare(from, "it has stopped hearing from locality 0")
	}
}

// inspectBacklog finds out whether frames that had come by the last tick still wait,
// here or on the wire, and reports whether this locality is working through them.
func (w *watch) inspectBacklog() (busy bool) {
	// These fail only on a closed connection, which ends the watch.
	taken, _ := w.inbound.Delivered()
	pending, _, _ := w.inbound.Pending() // with the one in hand
	w.behind = pending > 0 && taken < w.arrived
	busy = w.behind && taken > w.taken
	// Beats share the connection with frames, and may be stuck behind them. But a frame
	// from an existing server tells another locality nothing of locality 0.
	arrived := taken + int64(pending)
	if arrived > w.arrived && w.silence(0) > stepTicks*w.tick && (w.isJudge() || w.path != External) {
		w.congested, busy = w.now, true
	}
	w.taken, w.arrived = taken, arrived
	return busy
}

// inspect is the work of a tick.
func (w *watch) inspect() {
	// While it is late in taking messages itself, missing acknowledgements prove nothing.
	deaf := w.doubt != 0 || w.behind
	alone := true
	for rank, l := range w.links {
		if l.isLoop() || l.ended.Load() {
			continue
		}
		w.inspectLink(rank, deaf)
		if w.isJudge() || rank == 0 {
			w.inspectLife(rank)
		}
		alone = alone && l.ended.Load()
	}
	if w.isJudge() && alone && w.doubt == 0 && w.silence(0) >= silenceTicks*w.tick {
		w.failUnheard()
	}
	if alone || w.doubt == 0 && w.silence(0) < leaseTicks*w.tick {
		w.renew()
	}
	w.complainOfGaps()
}

// inspectLink finds a link that is broken although both ends live: a route of a
// cluster may fail, and no later frame may come to show the gap.
func (w *watch) inspectLink(rank int, deaf bool) {
	p := &w.peers[rank]
	before := p.link
	p.link = w.links[rank].check(before.waiting && w.now-p.progressed > w.tick/2)
	answered := p.link.serial != before.serial
	if answered {
		p.heard = max(p.heard, w.now-w.tick) // at some time since the last tick
	}
	if deaf || !p.link.waiting || !before.waiting || p.link.acked != before.acked || answered && !before.unacked {
		p.progressed = w.now
	}
	if stuck := w.now - p.progressed; stuck > silenceTicks*w.tick {
		w.complain(delay, rank, fmt.Sprintf("locality %d has taken no message from locality %d for %v", rank, w.Rank(), stuck.Round(w.tick/10)))
	}
}

// inspectConnections finds those who have hung up on the embedded server. It sends
// itself a beat then, which arrives after any reason that they have given.
func (w *watch) inspectConnections() {
	for rank, l := range w.links {
		switch p := &w.peers[rank]; {
		case l.isLoop() || l.ended.Load():
		case p.hungUp != 0:
			w.inspectLife(rank)
		case !w.server.hasSubscriber(l.subject):
			w.publish(w.subjects.notices(0), notice{Kind: beat})
			p.hungUp = w.serial
		}
	}
}

func (w *watch) inspectLife(rank int) {
	p := &w.peers[rank]
	gone := p.hungUp != 0 && w.peers[0].noticeSerial >= p.hungUp
	silence := min(w.silence(rank), w.now-w.congested).Round(w.tick / 10)
	w.uneasy = w.uneasy || silence > stepTicks*w.tick
	switch {
	case !gone && silence < silenceTicks*w.tick || w.links[rank].ended.Load():
	case w.overslept() && w.now-w.doubted < leaseTicks*w.tick: // an assurance may be on its way
	case w.overslept():
		w.unheard = true
		w.failOverslept()
	case gone:
		w.declare(rank, "its connection has closed")
	case !w.isJudge():
		w.unheard = true
		w.fail(0, fmt.Sprintf("locality %d has heard nothing from it for %v, through the NATS server at %s", w.Rank(), silence, w.conn.server))
	case w.silence(0) > silence-stepTicks*w.tick:
		w.failUnheard()
	default:
		w.declare(rank, fmt.Sprintf("nothing has been heard from it for %v", silence))
	}
}

// failUnheard ends a locality 0 that does not hear its own beats.
func (w *watch) failUnheard() {
	w.unheard = true
	w.fail(0, fmt.Sprintf("it has heard nothing from the NATS server at %s for %v", w.conn.server, w.silence(0).Round(w.tick/10)))
}

func (w *watch) complainOfGaps() {
	if !w.gaps.Load() {
		return
	}
	for rank, l := range w.links {
		if l.in.gap.Load() && !l.ended.Load() {
			w.complain(gap, rank, fmt.Sprintf("messages from locality %d to locality %d have gone missing", rank, w.Rank()))
		}
	}
}

// complain is repeated at each tick until there is a verdict.
func (w *watch) complain(kind noticeKind, rank int, reason string) {
	if n := (notice{Kind: kind, Rank: rank, Reason: reason}); w.isJudge() {
		w.settle(0, n)
	} else {
		w.tell(n)
	}
}

// settle gives up one end of a broken link. The job cannot do without locality 0.
func (w *watch) settle(plaintiff int, complaint notice) {
	if complaint.Kind == gap || w.now >= w.peers[complaint.Rank].busyUntil {
		w.declare(cmp.Or(complaint.Rank, plaintiff), complaint.Reason)
	}
}

func (w *watch) declare(rank int, reason string) {
	if w.links[rank].ended.Load() {
		return
	}
	reason = clip(reason, maxReason-len("...")) // as the others will see it
	w.tell(notice{Kind: verdict, Rank: rank, Reason: reason})
	w.verdicts++
	w.excuse(rank)
	w.lose(&LostError{rank, reason})
}

// fail ends this locality's part, because it or locality 0 is lost.
func (w *watch) fail(rank int, reason string) {
	if w.Err() != nil {
		return
	}
	kind := surrender
	if w.isJudge() {
		kind = verdict
	}
	w.tell(notice{Kind: kind, Rank: rank, Reason: reason})
	w.end(&LostError{rank, reason})
}

func (w *watch) loseServer(err error) {
	switch {
	case w.overslept():
		w.failOverslept()
	case w.path == External:
		w.fail(w.Rank(), fmt.Sprintf("its connection to the NATS server at %s has failed: %v", w.conn.server, err))
	default:
		w.fail(0, fmt.Sprintf("the connection to its server at %s has failed: %v", w.conn.server, err))
	}
}

// excuse stops waiting for a locality to leave.
func (w *watch) excuse(rank int) {
	if p := &w.peers[rank]; !p.leaving {
		p.leaving = true
		w.staying--
	}
}

func (w *watch) advanceLeaving() {
	if w.drained < 0 || w.Err() != nil {
		return
	}
	for w.drained < len(w.links) && w.links[w.drained].drained() {
		w.drained++
	}
	if w.drained == len(w.links) && !w.peers[w.Rank()].leaving {
		if w.excuse(w.Rank()); !w.isJudge() {
			w.tell(notice{Kind: leaving})
		}
	}
	if w.isJudge() && w.staying == 0 {
		w.tell(notice{Kind: farewell})
		w.end(ErrLeft)
	}
}
