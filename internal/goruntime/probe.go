package goruntime

import (
	"sync"
	"sync/atomic"
	"unsafe"
)

// A Probe follows one goroutine at a time. While sampling is on, each look at the goroutine adds
// the time since the look before to one of two sums, so the sums estimate its time without
// bias, however brief its blocks are.
//
// Its fields are plain words under atomic functions, as the sampler can call no method.
type Probe struct {
	running, blocked int64 // the sampler adds to them
	g                uintptr
	block            *probeBlock
	wasBlocked       bool    // the sampler's
	_                [7]byte // keeps the sums aligned on 32-bit CPUs
}

// A probeBlock is never freed, as the sampler reads it without the collector's knowledge.
type probeBlock struct {
	probes [32]Probe
	inUse  int32
}

var probes struct {
	mu     sync.Mutex    // held to add a block
	blocks []*probeBlock // keeps them alive
}

// listed is the blocks as the sampler sees them. It holds no pointer, so it costs nothing until it is used.
var listed struct {
	count  uint32 // stored after the entry
	blocks [1 << 17]struct {
		address  uintptr
		emptyFor uint32 // looks; the sampler's
	}
}

// NewProbes returns some probes that lie together, and last for ever.
func NewProbes() []Probe {
	b := new(probeBlock)
	for i := range b.probes {
		b.probes[i].block = b
	}
	probes.mu.Lock()
	defer probes.mu.Unlock()
	if n := len(probes.blocks); n < len(listed.blocks) { // of over four million goroutines, the rest go unsampled
		listed.blocks[n].address = uintptr(unsafe.Pointer(b))
		atomic.StoreUint32(&listed.count, uint32(n+1))
	}
	probes.blocks = append(probes.blocks, b)
	return b.probes[:]
}

// Reserve brings the probe to the sampler's attention, until Release.
func (p *Probe) Reserve() { atomic.AddInt32(&p.block.inUse, 1) }

// Release undoes Reserve.
func (p *Probe) Release() {
	p.Follow(Goroutine{})
	atomic.AddInt32(&p.block.inUse, -1)
}

// Follow turns the probe to a goroutine, or with the zero value to none.
func (p *Probe) Follow(g Goroutine) { atomic.StoreUintptr(&p.g, g.g) }

// Sums returns the nanoseconds for which the probe's goroutines have been seen to run, and
// to be blocked.
func (p *Probe) Sums() (running, blocked int64) {
	return atomic.LoadInt64(&p.running), atomic.LoadInt64(&p.blocked)
}

// HasParked reports whether the goroutine has parked since its last ForgetParks.
func (p *Probe) HasParked() bool {
	g := atomic.LoadUintptr(&p.g)
	return g != 0 && reasonOf(g) != 0
}

// ForgetParks may be called only by the goroutine that is followed.
func (p *Probe) ForgetParks() {
	if g := atomic.LoadUintptr(&p.g); g != 0 && g == ownG() {
		forgetReason(g)
	}
}

// SleepsInKernel reports whether a goroutine that is in a system call or in C waits there
// rather than computes. Where that cannot be told, it is taken to wait.
func (g Goroutine) SleepsInKernel() bool { return !g.Visible() || threadSleeps(threadOf(g.g)) }
