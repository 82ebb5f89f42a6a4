// Package locality is what the layers of a cluster share: which locality the
// caller is on, its mesh, and each layer's state there.
//
// The locality comes from the context, so that a test can hold many in one process.
package locality

import (
	"context"
	"sync"
	"sync/atomic"

	"github.com/spindle/spindle/sched/cluster/internal/codec"
	"github.com/spindle/spindle/sched/cluster/internal/mesh"
)

// A Locality is one process's part in a job.
type Locality struct {
	Mesh  *mesh.Mesh
	Meter codec.Meter // of every layer's values

	// For the counters: each call with a result from its sending to its reply, and
	// each that is served here from its arrival to its reply.
	Calls, Served Stopwatch

	states []any // one for each layer; fixed once New has returned
}

// layers is written only while packages are initialized.
var layers []func(*Locality) any

// New makes the locality of a mesh that has joined, and starts every layer on it.
func New(m *mesh.Mesh) *Locality {
	l := &Locality{Mesh: m}
	for _, start := range layers {
		l.states = append(l.states, start(l))
	}
	return l
}

// A Layer has a state of type S on each locality.
type Layer[S any] struct{ index int }

// NewLayer declares a layer, in a package-level variable. [New] calls start, which
// sets the layer's handlers, so a locality serves a layer that it never calls.
func NewLayer[S any](start func(*Locality) S) Layer[S] {
	layers = append(layers, func(l *Locality) any { return start(l) })
	return Layer[S]{len(layers) - 1}
}

// On returns the layer's state on a locality.
func (layer Layer[S]) On(l *Locality) S {
	state, _ := l.states[layer.index].(S)
	return state
}

// From returns the layer's state on the context's locality.
func (layer Layer[S]) From(ctx context.Context) S { return layer.On(From(ctx)) }

type key struct{}

var (
	ofProcess atomic.Pointer[Locality]

	alone = sync.OnceValue(func() *Locality {
		m, err := mesh.Join(context.Background(), mesh.Config{Size: 1})
		if err != nil {
			panic(err) // a job of one has nothing that could fail
		}
		return New(m)
	})
)

// With returns a context whose locality is l.
func With(ctx context.Context, l *Locality) context.Context { return context.WithValue(ctx, key{}, l) }

// In returns the locality that [With] has put in the context, or nil.
func In(ctx context.Context) *Locality {
	l, _ := ctx.Value(key{}).(*Locality)
	return l
}

// From returns the context's locality, else the process's, else that of a job of one.
func From(ctx context.Context) *Locality {
	if l := In(ctx); l != nil {
		return l
	}
	if l := Default(); l != nil {
		return l
	}
	return alone()
}

// Default returns the process's locality, or nil if it has joined no job.
func Default() *Locality { return ofProcess.Load() }

// SetDefault sets the process's locality, or with nil clears it.
func SetDefault(l *Locality) { ofProcess.Store(l) }
