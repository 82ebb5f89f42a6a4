package explore

import (
	"context"
	"slices"
)

type cancelContext struct {
	context.Context
	done  chan struct{}
	after []*func() // changed only in a step that writes the cell of done
}

// WithCancel stands in for context.WithCancel of the background context. Call
// cancel at most once.
func WithCancel() (ctx context.Context, cancel func()) {
	c := &cancelContext{Context: context.Background(), done: make(chan struct{})}
	return c, func() {
		close(Closing(c.done))
		after := c.after
		c.after = nil
		for _, f := range after {
			Go("AfterFunc", *f)
		}
	}
}

func (c *cancelContext) Done() <-chan struct{} { return c.done }

func (c *cancelContext) Err() error {
	done := channelOf(c.done)
	step(nil).read(&done.cell)
	if noteValue("finds ctx done:", done.closed); done.closed {
		return context.Canceled
	}
	return nil
}

// AfterFunc stands in for context.AfterFunc, for a context from [WithCancel].
func AfterFunc(ctx context.Context, f func()) (stop func() bool) {
	c := ctx.(*cancelContext)
	done := channelOf(c.done)
	step(nil).write(&done.cell)
	if Note("calls AfterFunc"); done.closed {
		Go("AfterFunc", f)
	} else {
		c.after = append(c.after, &f)
	}
	return func() bool {
		step(nil).write(&done.cell)
		i := slices.Index(c.after, &f)
		if noteValue("stops AfterFunc:", i >= 0); i >= 0 {
			c.after = slices.Delete(c.after, i, i+1)
		}
		return i >= 0
	}
}
