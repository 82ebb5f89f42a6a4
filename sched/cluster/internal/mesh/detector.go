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
	stepTicks       = 2 // the most that one step of the detector counts for
)

// hangUpPoll is how often locality 0 looks for closed connections to its own server.
const hangUpPoll = 250 * time.Millisecond

// A detector is the failure detector: the one goroutine that decides who is lost.
//
// At each tick every locality sends a heartbeat to locality 0, which publishes one for
// all. Only locality 0 evicts, so the survivors agree on the losses and on their
// order. Another locality can only end its own part, or suspect a link.
//
// Silence is measured in the time that the detector was there to listen. A stall of
// this process or of the whole machine counts for two ticks, however long it was.
// The others may have evicted it meanwhile, so it lets its lease lapse until it has
// a grant of a renewal that it asked for after the stall.
type detector struct {
	*Mesh
	admission *admission // on locality 0
	tick      time.Duration
	peers     []peer

	lastStep int64         // on the lease's clock
	now      time.Duration // that it has listened for
	renewal  uint64        // the number of the one that it has asked for, or 0
	renewals uint64
	askedAt  time.Duration // for the present one
	overdue  bool          // a heartbeat was, at the last tick
	stall    time.Duration // the longest since the last grant

	taken, arrived int64         // frames of all links, at the last tick
	behind         bool          // some have waited for a whole tick
	congested      time.Duration // when frames last kept coming while the heartbeats were overdue

	serial    uint64 // of its notices
	evictions int
	staying   int  // on locality 0: those that are neither leaving nor lost
	drained   int  // once Leave is called, the links below this have drained; before, -1
	unheard   bool // the server is out of reach, so a flush would only wait
}

// A peer is what the detector knows of a locality. Locality 0 hears its own heartbeats, which
// tells it that the server is there.
type peer struct {
	noticeSerial      uint64
	heard, progressed time.Duration
	busyUntil         time.Duration // on locality 0: till then it may be slow to acknowledge
	link              progress
	hungUp            uint64 // on locality 0: the serial of the heartbeat that it sent itself when the connection closed
	leaving           bool
}

func newDetector(m *Mesh, r *admission) *detector {
	d := &detector{Mesh: m, admission: r, tick: m.config.FailureTime / ticksPerFailure, peers: make([]peer, m.Size()),
		lastStep: m.lease.now(), staying: m.Size(), drained: -1}
	d.renew()
	return d
}

func (d *detector) isLeader() bool { return d.Rank() == 0 }

func (d *detector) run(notices, greetings <-chan *nats.Msg) {
	ticker := time.NewTicker(d.tick)
	defer ticker.Stop()
	var poll <-chan time.Time
	if d.server != nil {
		poll = time.Tick(min(d.tick, hangUpPoll))
	}
	catchUp := func() {
		d.step()
		for n := len(notices); n > 0 && d.Err() == nil; n-- {
			d.hear((<-notices).Data)
		}
	}
	for leave := d.leaving; d.Err() == nil; {
		select {
		case message := <-notices:
			d.step()
			d.hear(message.Data)
		case message := <-greetings:
			if d.step(); d.isLeader() {
				if rank := d.admission.take(message); rank != 0 {
					d.declare(rank, "it gave up waiting for the job to start")
				}
			}
		case <-ticker.C:
			d.giveWay()
			catchUp()
			d.tell(notice{Kind: heartbeat, Renewal: d.renewal, Busy: d.inspectBacklog()})
			d.inspect()
		case <-poll:
			catchUp()
			d.inspectConnections()
		case <-d.alerts:
			d.step()
			d.suspectGaps()
		case <-leave:
			leave, d.drained = nil, 0
			for _, l := range d.links {
				l.beginLeaving()
			}
		case reason := <-d.aborts:
			d.fail(d.Rank(), reason)
		case err := <-d.conn.broken:
			catchUp()
			d.loseServer(err)
		}
		d.advanceLeaving()
	}
	d.disconnect(!d.unheard)
}

// giveWay lets a heartbeat that is on its way through this process arrive. A timer puts the
// detector ahead of other goroutines, so in an overloaded process it would otherwise count
// ticks while those that carry the heartbeat wait for a CPU, one after another.
func (d *detector) giveWay() {
	const hops = 8
	for i := 0; d.overdue && i < hops; i++ {
		runtime.Gosched()
	}
	d.overdue = false
}

// step brings the detector's time up to date.
func (d *detector) step() {
	now := d.lease.now()
	pause := time.Duration(now - d.lastStep)
	d.lastStep = now
	d.now += min(pause, stepTicks*d.tick)
	if pause >= leaseTicks*d.tick || d.renewal == 0 && !d.lease.valid() {
		d.renewals++
		d.renewal, d.askedAt, d.stall = d.renewals, d.now, max(d.stall, pause)
		d.tell(notice{Kind: heartbeat, Renewal: d.renewal})
	}
}

func (d *detector) renew() {
	d.renewal, d.stall = 0, 0
	d.lease.extend(d.lastStep + int64(leaseTicks*d.tick))
}

// stalledTooLong reports whether the others have had reason to give this locality up,
// and none has denied it yet.
func (d *detector) stalledTooLong() bool { return d.stall >= (silenceTicks-1)*d.tick }

func (d *detector) failStalled() {
	d.fail(d.Rank(), fmt.Sprintf("it stood still for %v, and the others have given it up", d.stall.Round(time.Millisecond)))
}

func (d *detector) silence(rank int) time.Duration { return d.now - d.peers[rank].heard }

func (d *detector) hear(frame []byte) {
	from, n, ok := d.read(frame)
	if !ok || d.links[from].ended.Load() {
		return
	}
	if n.Busy {
		d.peers[from].busyUntil = d.now + (silenceTicks-1)*d.tick
	}
	if d.peers[from].heard = d.now; from == d.Rank() {
		return
	}
	if n.Leaving && d.isLeader() {
		d.markLeaving(from)
	}
	switch {
	case !d.isLeader() && n.Evictions != d.evictions:
		d.fail(d.Rank(), "it has missed a message from locality 0")
	case n.Kind == heartbeat && n.Renewal != 0:
		d.publish(d.subjects.notices(from), notice{Kind: grant, Rank: from, Renewal: n.Renewal})
	case n.Kind == grant && n.Rank == d.Rank() && n.Renewal == d.renewal:
		d.renew()
	case d.isLeader():
		d.hearReport(from, n)
	case n.Kind == shutdown:
		d.end(ErrLeft)
	case n.Kind == eviction && (n.Rank == 0 || n.Rank == d.Rank()):
		d.end(&LostError{n.Rank, n.Reason})
	case n.Kind == eviction:
		d.evictions++
		d.lose(&LostError{n.Rank, n.Reason})
	}
}

func (d *detector) hearReport(from int, n notice) {
	switch {
	case (n.Kind == gap || n.Kind == delay) && d.renewal == 0: // else the fault may be its own stall
		d.settle(from, n)
	case n.Kind == resignation && n.Rank == from:
		d.declare(from, n.Reason)
	case n.Kind == resignation && d.stalledTooLong():
		d.failStalled()
	case n.Kind == resignation:
		d.declare(from, "it has stopped hearing from locality 0")
	}
}

// inspectBacklog finds out whether frames that had come by the last tick still wait,
// here or on the wire, and reports whether this locality is working through them.
func (d *detector) inspectBacklog() (busy bool) {
	// These fail only on a closed connection, which ends the detector.
	taken, _ := d.inbound.Delivered()
	pending, _, _ := d.inbound.Pending() // with the one in hand
	d.behind = pending > 0 && taken < d.arrived
	busy = d.behind && taken > d.taken
	// Heartbeats share the connection with frames, and may be stuck behind them. But a frame
	// from an existing server tells another locality nothing of locality 0.
	arrived := taken + int64(pending)
	if arrived > d.arrived && d.silence(0) > stepTicks*d.tick && (d.isLeader() || d.path != External) {
		d.congested, busy = d.now, true
	}
	d.taken, d.arrived = taken, arrived
	return busy
}

// inspect is the work of a tick.
func (d *detector) inspect() {
	// While it is late in taking messages itself, missing acknowledgements prove nothing.
	deaf := d.renewal != 0 || d.behind
	alone := true
	for rank, l := range d.links {
		if l.isLoop() || l.ended.Load() {
			continue
		}
		d.inspectLink(rank, deaf)
		if d.isLeader() || rank == 0 {
			d.inspectLife(rank)
		}
		alone = alone && l.ended.Load()
	}
	if d.isLeader() && alone && d.renewal == 0 && d.silence(0) >= silenceTicks*d.tick {
		d.failUnheard()
	}
	if alone || d.renewal == 0 && d.silence(0) < leaseTicks*d.tick {
		d.renew()
	}
	d.suspectGaps()
}

// inspectLink finds a link that is broken although both ends live: a route of a
// cluster may fail, and no later frame may come to show the gap.
func (d *detector) inspectLink(rank int, deaf bool) {
	p := &d.peers[rank]
	before := p.link
	p.link = d.links[rank].check(before.waiting && d.now-p.progressed > d.tick/2)
	answered := p.link.serial != before.serial
	if answered {
		p.heard = max(p.heard, d.now-d.tick) // at some time since the last tick
	}
	if deaf || !p.link.waiting || !before.waiting || p.link.acked != before.acked || answered && !before.unacked {
		p.progressed = d.now
	}
	if stuck := d.now - p.progressed; stuck > silenceTicks*d.tick {
		d.suspect(delay, rank, fmt.Sprintf("locality %d has taken no message from locality %d for %v", rank, d.Rank(), stuck.Round(d.tick/10)))
	}
}

// inspectConnections finds those who have hung up on the embedded server. It sends
// itself a heartbeat then, which arrives after any reason that they have given.
func (d *detector) inspectConnections() {
	for rank, l := range d.links {
		switch p := &d.peers[rank]; {
		case l.isLoop() || l.ended.Load():
		case p.hungUp != 0:
			d.inspectLife(rank)
		case !d.server.hasSubscriber(l.subject):
			d.publish(d.subjects.notices(0), notice{Kind: heartbeat})
			p.hungUp = d.serial
		}
	}
}

func (d *detector) inspectLife(rank int) {
	p := &d.peers[rank]
	gone := p.hungUp != 0 && d.peers[0].noticeSerial >= p.hungUp
	silence := min(d.silence(rank), d.now-d.congested).Round(d.tick / 10)
	d.overdue = d.overdue || silence > stepTicks*d.tick
	switch {
	case !gone && silence < silenceTicks*d.tick || d.links[rank].ended.Load():
	case d.stalledTooLong() && d.now-d.askedAt < leaseTicks*d.tick: // a grant may be on its way
	case d.stalledTooLong():
		d.unheard = true
		d.failStalled()
	case gone:
		d.declare(rank, "its connection has closed")
	case !d.isLeader():
		d.unheard = true
		d.fail(0, fmt.Sprintf("locality %d has heard nothing from it for %v, through the NATS server at %s", d.Rank(), silence, d.conn.server))
	case d.silence(0) > silence-stepTicks*d.tick:
		d.failUnheard()
	default:
		d.declare(rank, fmt.Sprintf("nothing has been heard from it for %v", silence))
	}
}

// failUnheard ends a locality 0 that does not hear its own heartbeats.
func (d *detector) failUnheard() {
	d.unheard = true
	d.fail(0, fmt.Sprintf("it has heard nothing from the NATS server at %s for %v", d.conn.server, d.silence(0).Round(d.tick/10)))
}

func (d *detector) suspectGaps() {
	if !d.gaps.Load() {
		return
	}
	for rank, l := range d.links {
		if l.in.gap.Load() && !l.ended.Load() {
			d.suspect(gap, rank, fmt.Sprintf("messages from locality %d to locality %d have gone missing", rank, d.Rank()))
		}
	}
}

// suspect is repeated at each tick until there is an eviction.
func (d *detector) suspect(kind noticeKind, rank int, reason string) {
	if n := (notice{Kind: kind, Rank: rank, Reason: reason}); d.isLeader() {
		d.settle(0, n)
	} else {
		d.tell(n)
	}
}

// settle gives up one end of a broken link. The job cannot do without locality 0.
func (d *detector) settle(reporter int, suspicion notice) {
	if suspicion.Kind == gap || d.now >= d.peers[suspicion.Rank].busyUntil {
		d.declare(cmp.Or(suspicion.Rank, reporter), suspicion.Reason)
	}
}

func (d *detector) declare(rank int, reason string) {
	if d.links[rank].ended.Load() {
		return
	}
	reason = clip(reason, maxReason-len("...")) // as the others will see it
	d.tell(notice{Kind: eviction, Rank: rank, Reason: reason})
	d.evictions++
	d.markLeaving(rank)
	d.lose(&LostError{rank, reason})
}

// fail ends this locality's part, because it or locality 0 is lost.
func (d *detector) fail(rank int, reason string) {
	if d.Err() != nil {
		return
	}
	kind := resignation
	if d.isLeader() {
		kind = eviction
	}
	d.tell(notice{Kind: kind, Rank: rank, Reason: reason})
	d.end(&LostError{rank, reason})
}

func (d *detector) loseServer(err error) {
	switch {
	case d.stalledTooLong():
		d.failStalled()
	case d.path == External:
		d.fail(d.Rank(), fmt.Sprintf("its connection to the NATS server at %s has failed: %v", d.conn.server, err))
	default:
		d.fail(0, fmt.Sprintf("the connection to its server at %s has failed: %v", d.conn.server, err))
	}
}

// markLeaving stops waiting for a locality to leave.
func (d *detector) markLeaving(rank int) {
	if p := &d.peers[rank]; !p.leaving {
		p.leaving = true
		d.staying--
	}
}

func (d *detector) advanceLeaving() {
	if d.drained < 0 || d.Err() != nil {
		return
	}
	for d.drained < len(d.links) && d.links[d.drained].drained() {
		d.drained++
	}
	if d.drained == len(d.links) && !d.peers[d.Rank()].leaving {
		if d.markLeaving(d.Rank()); !d.isLeader() {
			d.tell(notice{Kind: leaving})
		}
	}
	if d.isLeader() && d.staying == 0 {
		d.tell(notice{Kind: shutdown})
		d.end(ErrLeft)
	}
}
