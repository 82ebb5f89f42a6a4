package rma

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
	"sync"

	"github.com/spindle/spindle/internal/measure/wire"
	"github.com/spindle/spindle/sched/cluster/internal/collective"
	"github.com/spindle/spindle/sched/cluster/internal/mesh"
)

// A Window is a slice on each locality that all of them can reach. Any number of
// tasks and goroutines may use it at once, each with epochs of its own.
type Window[T Number] struct {
	*window
	format format[T]
}

// A window is what does not depend on the type of the elements.
type window struct {
	name       string
	id         windowID
	rank, size int
	lengths    lengths
	host       *host
	part       *part
	engine     *collective.Engine
	gauge      *gauge
	keep       func() bool // stops the failure of its Everywhere from freeing it

	mu         sync.Mutex
	epochs     int  // open or opening
	collective bool // one of them is
	freeing    bool // until Free knows its outcome
	freed      bool
}

// A windowID is the same on every locality, and never 0.
type windowID uint64

// NewWindow opens local to the other localities. It is a collective, which all
// call with the same name and element type; the lengths may differ, and may be 0.
// The window's locks report under /locks as "window NAME".
//
// Until Free, the caller may touch local directly only while nobody else can
// write it: in an exclusive epoch on its own locality, or between epochs that a
// collective keeps apart.
//
// A window may outlive the Everywhere that made it, unless one of that one's calls
// fails. It is then freed on every locality, whatever epochs are open.
func NewWindow[T Number](ctx context.Context, name string, local []T) (*Window[T], error) {
	h, engine := hosts.From(ctx), collective.Layer.From(ctx)
	group := engine.From(ctx)
	w := &window{name: name, rank: h.mesh.Rank(), size: h.mesh.Size(), host: h, engine: engine}
	what := fmt.Sprintf("NewWindow %q of %v", name, reflect.TypeFor[T]())

	// The ID that locality 0 proposes comes first in the result, and so is the one.
	proposal := binary.AppendUvarint(nil, h.newSerial())
	agreed, err := group.Run(ctx, collective.Call{
		What: what, Value: lengths{{w.rank, len(local)}}.appendTo(proposal), Combine: joinProposals,
	})
	if err != nil {
		return nil, wrapCollective(err)
	}
	w.id, w.lengths, err = readProposal(agreed)
	if err == nil && w.lengths[0].first != 0 {
		err = collective.ErrMalformed
	}
	w.part = newPart(h, elements[T]{formatOf[T](), local})
	if err == nil {
		h.setPart(w.id, w.part)
	}
	// Nobody may send to a part that is not there yet.
	if err := group.Agree(ctx, what, err); err != nil {
		h.setPart(w.id, nil)
		w.part.free()
		return nil, wrapCollective(err)
	}
	w.gauge = newGauge(name)
	w.keep = group.OnFailure(w.discard)
	return &Window[T]{w, formatOf[T]()}, nil
}

func readProposal(proposal []byte) (windowID, lengths, error) {
	in := wire.Read(proposal)
	id, all := windowID(in.Uint()), readLengths(in)
	if !in.OK() || id == 0 || len(all) == 0 {
		return 0, nil, collective.ErrMalformed
	}
	return id, all, nil
}

func joinProposals(left, right []byte) ([]byte, error) {
	id, low, err := readProposal(left)
	if err != nil {
		return nil, err
	}
	_, high, err := readProposal(right)
	if err != nil {
		return nil, err
	}
	return low.join(high).appendTo(binary.AppendUvarint(nil, uint64(id))), nil
}

// Len returns the number of elements on a locality, and 0 if there is no such locality.
func (w *Window[T]) Len(locality int) int {
	if w.checkLocality(locality) != nil {
		return 0
	}
	return w.lengths.of(locality)
}

// Free gives each locality its slice back. It is a collective, and fails everywhere
// if an epoch is open anywhere. If a locality is lost, it says so and frees this one's part.
func (w *Window[T]) Free(ctx context.Context) error {
	w.mu.Lock()
	freed, epochs := w.freed || w.freeing, w.epochs
	w.freeing = w.freeing || !freed && epochs == 0
	w.mu.Unlock()
	if freed {
		return w.wrap("Free", ErrFreed)
	}
	var err error
	if epochs > 0 {
		err = fmt.Errorf("open epochs: %d; unlock them first", epochs)
	}
	err = w.engine.From(ctx).Agree(ctx, w.call("Free"), err)
	if err == nil || errors.Is(err, mesh.ErrLost) {
		w.keep()
		w.discard()
	} else if epochs == 0 {
		w.mu.Lock()
		w.freeing = false
		w.mu.Unlock()
	}
	return wrapCollective(err)
}

// discard frees this locality's part, and asks nobody.
func (w *window) discard() {
	w.mu.Lock()
	w.freed = true
	w.mu.Unlock()
	w.part.free()
	w.gauge.close()
	w.host.setPart(w.id, nil)
}

func (w *window) isFreed() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	return w.freed
}

func (w *window) checkLocality(rank int) error {
	if rank < 0 || rank >= w.size {
		return fmt.Errorf("%w: locality %d, where the job has 0 to %d", ErrRange, rank, w.size-1)
	}
	return nil
}

func (w *window) wrap(call string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("rma: window %q: %s: %w", w.name, call, err)
}

// call names a collective. It has the ID, since two windows may have one name.
func (w *window) call(method string) string {
	return fmt.Sprintf("%s of window %q (#%d)", method, w.name, w.id)
}

// wrapCollective is wrap for an error that names its call.
func wrapCollective(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("rma: %w", err)
}

// body begins a request.
func (w *window) body(ticket, detail uint64) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(binary.AppendUvarint(nil, uint64(w.id)), ticket), detail)
}
