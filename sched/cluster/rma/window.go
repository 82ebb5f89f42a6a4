package rma

import (
	"context"
	"encoding/binary"
	"errors"
	"fmt"
	"reflect"
	"sync"

	"github.com/spindle/spindle/internal/collective"
	"github.com/spindle/spindle/internal/mesh"
	"github.com/spindle/spindle/internal/wire"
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
	id         collective.GroupID
	rank, size int
	lengths    lengths
	host       *host
	part       *part
	group      *collective.Group // of the window's own collectives
	gauge      *gauge

	mu         sync.Mutex
	epochs     int  // open or opening
	collective bool // one of them is
	freed      bool // or being freed
}

// NewWindow opens local to the other localities. It is a collective, which all
// call with the same name and element type; the lengths may differ, and may be 0.
// The window's locks report under /locks as "window NAME".
//
// Until Free, the caller may touch local directly only while nobody else can
// write it: in an exclusive epoch on its own locality, or between epochs that a
// collective keeps apart.
func NewWindow[T Number](ctx context.Context, name string, local []T) (*Window[T], error) {
	h, engine, group := hosts.From(ctx), collective.Layer.From(ctx), collective.From(ctx)
	w := &window{name: name, rank: h.mesh.Rank(), size: h.mesh.Size(), host: h}
	what := fmt.Sprintf("NewWindow %q of %v", name, reflect.TypeFor[T]())

	// The ID that locality 0 proposes comes first in the result, and so is the one.
	proposal := binary.AppendUvarint(nil, uint64(engine.NewID()))
	agreed, err := group.Run(ctx, collective.Call{
		What: what, Value: lengths{{w.rank, len(local)}}.appendTo(proposal), Combine: joinProposals,
	})
	if err != nil {
		return nil, fmt.Errorf("rma: %w", err)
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
		return nil, fmt.Errorf("rma: %w", err)
	}
	w.group, w.gauge = engine.Group(w.id), newGauge(name)
	return &Window[T]{w, formatOf[T]()}, nil
}

func readProposal(proposal []byte) (collective.GroupID, lengths, error) {
	in := wire.Read(proposal)
	id, all := collective.GroupID(in.Uint()), readLengths(in)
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
	freed, epochs := w.freed, w.epochs
	w.freed = freed || epochs == 0
	w.mu.Unlock()
	if freed {
		return w.wrap("Free", ErrFreed)
	}
	var err error
	if epochs > 0 {
		err = fmt.Errorf("open epochs: %d; unlock them first", epochs)
	}
	err = w.group.Agree(ctx, "Free", err)
	freed = err == nil || errors.Is(err, mesh.ErrLost)
	w.mu.Lock()
	w.freed = freed
	w.mu.Unlock()
	if freed {
		w.host.setPart(w.id, nil)
		w.part.free()
		w.group.Close()
	}
	return w.wrapCollective(err)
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

// wrapCollective is wrap for an error that names its call.
func (w *window) wrapCollective(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("rma: window %q: %w", w.name, err)
}

// body begins a request.
func (w *window) body(ticket, detail uint64) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(binary.AppendUvarint(nil, uint64(w.id)), ticket), detail)
}
