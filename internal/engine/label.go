package engine

import (
	"cmp"
	"context"
	"sync"

	"github.com/spindle/spindle/internal/goruntime"
	"github.com/spindle/spindle/internal/measure"
)

// A Label is what a task inherits from its parent. A worker stays on its fast path for as long
// as its tasks have one label.
type Label struct {
	scope *scope
	tags
	ctx     context.Context
	profile goruntime.Labels

	handle   Task     // for tasks on no worker
	root     *Label   // the first with this context and profile
	variants sync.Map // in root: tags → *Label
}

type tags struct {
	name  string // from measure.Name
	class *class
}

func (l *Label) init(ctx context.Context, s *scope, t tags, profile goruntime.Labels) *Label {
	l.scope, l.tags, l.ctx, l.profile, l.root = s, t, ctx, profile, l
	l.handle.Label, l.handle.Ctx = l, ctx
	return l
}

func (l *Label) withTags(t tags) *Label {
	if root := l.root; t == l.tags {
		return l
	} else if t == root.tags {
		return root
	}
	entry, found := l.root.variants.Load(t)
	if !found {
		variant := new(Label).init(l.ctx, l.scope, t, l.profile)
		variant.root = l.root
		entry, _ = l.root.variants.LoadOrStore(t, variant)
	}
	variant, _ := entry.(*Label)
	return variant
}

func (l *Label) withProfile(profile goruntime.Labels) *Label {
	if profile == l.profile {
		return l
	}
	return new(Label).init(l.ctx, l.scope, l.tags, profile)
}

// Named returns the label with another name.
func (l *Label) Named(name string) *Label { return l.withTags(tags{measure.Name(name), l.class}) }

// In returns the label in another class.
func (l *Label) In(class string) (*Label, error) {
	c, err := l.scope.pool.classNamed(class)
	if err != nil {
		return nil, err
	}
	return l.withTags(tags{l.name, c}), nil
}

// Context returns that of the label's tasks.
func (l *Label) Context() context.Context { return l.ctx }

// Pool returns the pool that runs them.
func (l *Label) Pool() *Pool { return l.scope.pool }

type (
	poolKey  struct{}
	nameKey  struct{}
	classKey struct{}
	mainKey  struct{}
)

// ofTask is the value under poolKey in a task's context.
type ofTask struct{ pool *Pool }

// WithPool returns a context whose work goes to p.
func WithPool(ctx context.Context, p *Pool) context.Context {
	return context.WithValue(ctx, poolKey{}, p)
}

// WithName returns a context whose work is counted under a name.
func WithName(ctx context.Context, name string) context.Context {
	return context.WithValue(ctx, nameKey{}, measure.Name(name))
}

// WithClass returns a context whose work is of a class.
func WithClass(ctx context.Context, class string) context.Context {
	return context.WithValue(ctx, classKey{}, class)
}

// AsMain returns a context whose Run is the whole program, so that nobody can recover its panic.
func AsMain(ctx context.Context) context.Context { return context.WithValue(ctx, mainKey{}, true) }

func poolIn(ctx context.Context) *Pool {
	switch value := ctx.Value(poolKey{}).(type) {
	case *Pool:
		return value
	case ofTask:
		return value.pool
	}
	return nil
}

// gaveOut reports whether ctx comes from the context of one of rt's tasks.
func (rt *Runtime) gaveOut(ctx context.Context) bool {
	from, ok := ctx.Value(poolKey{}).(ofTask)
	return ok && from.pool.runtime == rt
}

// mark makes ctx a task's. A runtime that started by itself also ends by itself, so no context keeps it.
func (p *Pool) mark(ctx context.Context) context.Context {
	if p.runtime.shared || ctx.Value(poolKey{}) == (ofTask{p}) {
		return ctx
	}
	return context.WithValue(ctx, poolKey{}, ofTask{p})
}

// tagsFor returns the name and the class of the work that the caller starts with ctx, and the
// context for that work. There the two are hidden, so that a task's own win. caller may be nil.
func (p *Pool) tagsFor(ctx context.Context, caller *Runner) (t tags, inner context.Context, err error) {
	t.class = p.classes[0]
	if caller != nil {
		if t = caller.Label().tags; caller.pool != p {
			t.class = cmp.Or(p.findClass(t.class.name), p.classes[0])
		}
	}
	if name, given := ctx.Value(nameKey{}).(string); given {
		t.name, ctx = name, context.WithValue(ctx, nameKey{}, nil)
	}
	if class, given := ctx.Value(classKey{}).(string); given {
		t.class, err = p.classNamed(class)
		ctx = context.WithValue(ctx, classKey{}, nil)
	}
	return t, ctx, err
}
