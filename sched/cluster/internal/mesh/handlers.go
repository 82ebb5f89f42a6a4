package mesh

import (
	"sync"
	"sync/atomic"
)

// handlers is the users' side of a mesh. Their functions run under dispatch: on the
// subscription's goroutine for what comes from others, and otherwise as callbacks.
type handlers struct {
	dispatch semaphore
	handler  [Channels]atomic.Pointer[func(from int, message []byte)]
	kept     [Channels][]keptParcel
	onLost   []func(rank int, cause error)
	losses   []loss

	callbacks struct {
		sync.Mutex
		queue []func()
		idle  chan struct{} // while a goroutine runs them; it closes this at its end
	}
}

// A semaphore is a mutex whose waiters let the fake clock of testing/synctest go on.
type semaphore chan struct{}

func (s semaphore) Lock()   { s <- struct{}{} }
func (s semaphore) Unlock() { <-s }

type keptParcel struct {
	data   []byte
	credit Credit
}

type loss struct {
	rank  int
	cause error
}

// Handle sets a channel's handler, once. What came before is kept for it.
//
// The handlers and loss callbacks of a mesh run one at a time, and never inside a
// call of its methods. They must not block, nor call Leave or Abort: a locality that
// takes no message for the failure time is lost. A handler may keep and change its
// message, which shares memory with the others of its batch.
func (m *Mesh) Handle(c Channel, handler func(from int, message []byte)) {
	m.handler[c].Store(&handler)
	m.later(func() { m.deliverKept(c, handler) })
}

func (m *Mesh) deliver(l *link, c Channel, parcel []byte) {
	handler := m.handler[c].Load()
	if handler == nil {
		m.kept[c] = append(m.kept[c], keptParcel{parcel, m.Hold(l.rank, c, parcel)})
		return
	}
	if m.kept[c] != nil { // this has come ahead of Handle's callback
		m.deliverKept(c, *handler)
	}
	(*handler)(l.rank, parcel)
}

func (m *Mesh) deliverKept(c Channel, handler func(int, []byte)) {
	for _, parcel := range m.kept[c] {
		if l := parcel.credit.link; !l.ended.Load() {
			handler(l.rank, parcel.data)
		}
		parcel.credit.Release()
	}
	m.kept[c] = nil
}

// OnLost adds a function that is called once for each lost locality, those lost
// already included. No message from that one is delivered afterwards. When the mesh
// itself fails (see Err), it is called for the locality at fault, which may be this
// one, and then for every other with the same cause.
func (m *Mesh) OnLost(f func(rank int, cause error)) {
	m.later(func() {
		m.onLost = append(m.onLost, f)
		for _, l := range m.losses {
			f(l.rank, l.cause)
		}
	})
}

func (m *Mesh) report(rank int, cause error) {
	m.later(func() {
		m.links[rank].in.assembly = assembly{}
		m.losses = append(m.losses, loss{rank, cause})
		for _, f := range m.onLost {
			f(rank, cause)
		}
	})
}

// later runs a callback under dispatch, after those before it.
func (m *Mesh) later(callback func()) {
	m.callbacks.Lock()
	defer m.callbacks.Unlock()
	m.callbacks.queue = append(m.callbacks.queue, callback)
	if m.callbacks.idle == nil {
		m.callbacks.idle = make(chan struct{})
		go m.runCallbacks()
	}
}

func (m *Mesh) runCallbacks() {
	for {
		m.callbacks.Lock()
		queue := m.callbacks.queue
		if m.callbacks.queue = nil; len(queue) == 0 {
			close(m.callbacks.idle)
			m.callbacks.idle = nil
			m.callbacks.Unlock()
			return
		}
		m.callbacks.Unlock()
		for _, callback := range queue {
			m.lease.await()
			m.dispatch.Lock()
			callback()
			m.dispatch.Unlock()
		}
	}
}

func (m *Mesh) awaitCallbacks() {
	m.callbacks.Lock()
	idle := m.callbacks.idle
	m.callbacks.Unlock()
	if idle != nil {
		<-idle
	}
}
