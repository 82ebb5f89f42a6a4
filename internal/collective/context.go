package collective

import (
	"context"
	"errors"

	"github.com/spindle/spindle/internal/locality"
	"github.com/spindle/spindle/internal/mesh"
)

// Layer finds a locality's engine.
var Layer = locality.NewLayer(func(l *locality.Locality) *Engine { return New(l.Mesh) })

type groupKey struct{}

// With returns a context whose collectives belong to g.
func With(ctx context.Context, g *Group) context.Context {
	return context.WithValue(ctx, groupKey{}, g)
}

// From returns the context's group, or else the job's own.
func From(ctx context.Context) *Group {
	e := Layer.From(ctx)
	if g, ok := ctx.Value(groupKey{}).(*Group); ok && g.engine == e {
		return g
	}
	return e.Group(0)
}

// Finish closes a group once every locality has called it. Until then it fails
// the group's other calls, which would otherwise wait for this locality for ever.
// It is not the program's collective, so it adds nothing to the figures.
func (g *Group) Finish(ctx context.Context) {
	for {
		_, err := g.Run(ctx, Call{What: "no more collectives", unmeasured: true})
		if err == nil {
			g.Close()
			return
		}
		if ctx.Err() != nil || errors.Is(err, mesh.ErrLost) || !errors.As(err, new(*failure)) && !errors.Is(err, ErrMismatch) {
			g.Abandon()
			return
		}
	}
}
