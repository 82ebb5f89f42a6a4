package collective

import (
	"context"

	"github.com/spindle/spindle/sched/cluster/internal/locality"
)

// Layer finds a locality's engine.
var Layer = locality.NewLayer(func(l *locality.Locality) *Engine { return New(l.Mesh) })

type groupKey struct{}

// With returns a context whose collectives belong to g.
func With(ctx context.Context, g *Group) context.Context {
	return context.WithValue(ctx, groupKey{}, g)
}

// From is [Engine.From] for the context's locality.
func From(ctx context.Context) *Group { return Layer.From(ctx).From(ctx) }

// From returns the context's group, or else the job's own.
func (e *Engine) From(ctx context.Context) *Group {
	if g, ok := ctx.Value(groupKey{}).(*Group); ok && g.engine == e {
		return g
	}
	return e.Group(0)
}
